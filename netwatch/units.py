"""Times and durations are integer nanoseconds. Also the ranges that options, configuration and sources all keep to."""

MILLISECOND = 10**6
SECOND = 10**9
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

LATEST_TIME = 4_291_747_200 * SECOND - 1  # the end of 2105
HIGHEST_SAMPLING_RATE = 1 << 24
LARGEST_BUFFER_MEGABYTES = 4095
SHORTEST_PROBE_SECONDS, LONGEST_PROBE_INTERVAL_SECONDS, LONGEST_PROBE_TIMEOUT_SECONDS = 0.01, 3600, 30
LAST_SECOND = (1 << 32) - 1  # in the year 2106, the latest that pcap can hold
