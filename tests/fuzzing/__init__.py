"""Seeded fuzzing of the readers that netwatch wrote itself. See docs/limits.md."""
