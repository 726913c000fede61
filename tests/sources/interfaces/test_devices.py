import struct

import pytest

from netwatch.sources.interfaces import devices
from netwatch.sources.interfaces.capture import LiveCapture


def test_prefixes_follow_the_addresses(shell, cable):
    source = LiveCapture([cable.near, "absent"])
    assert source.prefixes() == ["10.0.1.0/24"]
    shell("echo 0 > /proc/sys/net/ipv6/conf/near1/disable_ipv6")
    shell("ip address add 2001:db8:0:1::5/63 dev near1 nodad; ip address add 10.9.8.7/12 dev near1 label near1:old")
    shell("ip address delete 10.0.1.1/24 dev near1")
    assert set(source.prefixes()) - {"fe80::/64"} == {"10.0.0.0/12", "2001:db8::/63"}
    assert {"127.0.0.0/8", "::1/128", "10.0.1.0/24"} < set(LiveCapture(["any"]).prefixes())


def test_virtual_devices_have_no_capacity(shell, cable):
    shell("ip link add bridge0 up type bridge && ip link set far1 master bridge0")
    claimed = struct.unpack_from("H", devices._ethtool(cable.near, devices.ETHTOOL_GSET), 12)
    assert claimed == (10000,)
    assert [LiveCapture([name]).capacity() for name in (cable.near, "bridge0", "lo", "any", "absent")] == [None] * 5


@pytest.mark.parametrize(
    ("names", "capacity"),
    [(["igb"], 1e9), (["igb", "mlx5"], 101e9), (["unplugged"], None), (["igb", "vmxnet3"], None)],
)
def test_the_speeds_of_real_cards_add_up(monkeypatch, names, capacity):
    speeds = {"igb": 1000, "mlx5": 100_000, "unplugged": 0xFFFFFFFF, "vmxnet3": 10_000}

    def ethtool(name, command):
        if command == devices.ETHTOOL_GDRVINFO:
            return struct.pack("I32s", command, name.encode())
        high, low = divmod(speeds[name], 1 << 16)
        return struct.pack("IIIH6BIIH", command, 0x6F, 0x6F, low, *bytes(6), 0, 0, high)

    monkeypatch.setattr(devices, "_ethtool", ethtool)
    assert LiveCapture(names).capacity() == capacity
