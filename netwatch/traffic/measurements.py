"""What the tracker measures about the network as a whole.

`clock` is the pipeline's clock, which never runs backwards. `start` and `end` are the times written in the capture.
"""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array

# One row for each second of the clock that held a packet, given once that second is over.
BUSY_SECOND = np.dtype(
    [
        ("clock", "i8"),  # a whole number of seconds, in nanoseconds
        ("start", "i8"),  # the first packet
        ("end", "i8"),  # the last packet
        ("packets", "i8"),
        ("wire_bytes", "i8"),
        ("data_segments", "i8"),  # TCP segments with payload, retransmitted ones included, duplicated frames not
        ("retransmitted_segments", "i8"),
        ("repeated_syns", "i8"),
    ]
)

# One row for each TCP handshake seen whole, and up to one a second from the data of each long connection.
# A row is given at the packet that completes it: never later than the second that holds that packet.
ROUND_TRIP = np.dtype(
    [
        ("clock", "i8"),
        ("round_trip", "i8"),
        ("path", "i8"),  # a hash of the two addresses, the same in both directions and in every run
        ("is_handshake", "?"),
    ],
    align=True,
)


class Measurements(NamedTuple):
    seconds: Array
    round_trips: Array
