"""What came of a probe that was answered or has timed out."""

import numpy as np

LOST = -1
PROBE_RESULT = np.dtype([("sent", "i8"), ("round_trip", "i8")])  # nanoseconds, `sent` on the monotonic clock
