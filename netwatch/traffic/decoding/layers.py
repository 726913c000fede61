"""Names for protocol layers.

A layer function takes the frame and the offset of its header, and returns the next layer and that layer's offset.
Reads past the captured bytes give 0, and the decoder stops at an offset past them, so a layer needs no length check
of its own unless it stores what it read.
"""

from netwatch.traffic.packets import DECODED, ENCRYPTED, HELD_FRAGMENT, MALFORMED, NOT_IP, TRUNCATED

type Step = tuple[int, int]

# A layer that has an EtherType goes by it.
IPV4, IPV6 = 0x0800, 0x86DD
ETHERNET = 0x6558
VLAN, QINQ, OLD_QINQ = 0x8100, 0x88A8, 0x9100
MPLS, MPLS_MULTICAST = 0x8847, 0x8848
PPP, PPPOE = 0x880B, 0x8864
BACKBONE_BRIDGE, VN_TAG, MACSEC = 0x88E7, 0x8926, 0x88E5
ERSPAN_2, ERSPAN_3 = 0x88BE, 0x22EB
LARGEST_ETHERNET_LENGTH = 1500  # up to here the EtherType field holds a length, and LLC follows

IP_PROTOCOL = 1 << 16  # plus the protocol's number
LINK_TYPE = 2 << 16  # plus the capture's link type
LLC, ANY_IP, WIFI = range(3 << 16, (3 << 16) + 3)

# The end of decoding: STOP plus a packet status.
STOP = 4 << 16
DONE, FRAGMENT = STOP + DECODED, STOP + HELD_FRAGMENT
NO_IP, CUT, BROKEN, OPAQUE = STOP + NOT_IP, STOP + TRUNCATED, STOP + MALFORMED, STOP + ENCRYPTED
