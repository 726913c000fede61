"""Logs of requests that were granted or denied."""
