import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.traffic.features.extractor import KDD_FEATURES
from tests.support import A6, B6, A, B, Dialogue, batch, observe, only_connection

DATA = b"\x17" * 100
FAMILIES = pytest.mark.parametrize("ends", [(A, B), (A6, B6)], ids=["ipv4", "ipv6"])


def measured(packets):
    result = observe([batch(packets)])
    (found,) = result.finals
    return found.dst_bytes, result.totals.retransmissions, int(result.seconds["data_segments"].sum())


@FAMILIES
def test_a_segment_sent_again_is_loss_and_adds_no_bytes(ends):
    dialogue = Dialogue(*ends).open().server("A", DATA).server("A", DATA).server("A", DATA, seq=5001, after=0.05)
    assert measured(dialogue) == (200, 1, 3)


@FAMILIES
def test_a_segment_lost_before_the_sensor_is_loss_too(ends):
    dialogue = Dialogue(*ends).open().server("A", DATA, captured=False).server("A", DATA)
    assert measured(dialogue.server("A", DATA, seq=5001, after=0.05)) == (200, 1, 2)


@FAMILIES
def test_reordering_is_not_loss(ends):
    *opening, (time, first), (_, second) = Dialogue(*ends).open().server("A", DATA).server("A", DATA).packets
    assert measured([*opening, (time, second), (time + 0.0005, first)]) == (200, 0, 2)


@FAMILIES
def test_a_mirror_ports_copies_are_not_loss(ends):
    packets = Dialogue(*ends).open().server("A", DATA).server("A", DATA).close().packets
    assert measured([(time + delay, frame) for time, frame in packets for delay in (0, 0.00002)]) == (200, 0, 2)


def stamped(dialogue, *ticks):
    """Gives the last packets these TCP timestamps."""
    for (_, frame), tick in zip(dialogue.packets[-len(ticks) :], ticks, strict=True):
        frame["TCP"].options = [("NOP", None), ("NOP", None), ("Timestamp", (tick, 1))]
    return dialogue


@pytest.mark.parametrize(("tick", "retransmissions"), [(500, 0), (520, 1)])
def test_timestamps_tell_a_late_copy_from_a_retransmission(tick, retransmissions):
    dialogue = Dialogue(A6, B6).open().server("A", DATA).server("A", DATA).server("A", DATA, seq=5001)
    assert measured(stamped(dialogue, 500, 510, tick))[1] == retransmissions


@pytest.mark.parametrize(("tick", "retransmissions"), [(500, 0), (501, 1)])
def test_timestamps_tell_a_prompt_copy_from_a_retransmission(tick, retransmissions):
    dialogue = Dialogue(A6, B6).open().server("A", DATA).server("A", DATA, seq=5001, after=0.0005)
    assert measured(stamped(dialogue, 500, tick))[1] == retransmissions


def test_a_keep_alive_is_not_loss():
    assert measured(Dialogue().open().server("A", DATA).server("A", b"\0", seq=5100, after=45)) == (100, 0, 1)


def test_loss_shows_where_every_packet_has_the_same_ip_id():
    dialogue = Dialogue().client("S").server("SA", ip_id=1).client("A").server("A", DATA, ip_id=1)
    assert measured(dialogue.server("A", DATA, seq=5001, ip_id=1)) == (100, 1, 2)


def test_a_fin_sent_again_is_a_retransmission():
    assert measured(Dialogue().open().server("FA").server("FA", seq=5001, after=0.3)) == (0, 1, 0)


def test_a_wild_segment_adds_only_its_own_bytes_and_the_stream_goes_on():
    dialogue = Dialogue().open().server("A", DATA).server("A", DATA, seq=10**9).server("FA", seq=2 * 10**9)
    assert measured(dialogue.server("A", DATA)) == (300, 0, 3)


def test_a_long_gap_counts_once_the_peer_has_acknowledged_it():
    dialogue = Dialogue().open().server("A", DATA)
    dialogue.sequences[1] += 10**8
    assert measured(dialogue.client("A").server("A", DATA))[0] == 10**8 + 200


@given(st.permutations(range(6)), st.sampled_from([5000, 2**31 - 300, 2**32 - 300]), st.booleans())
def test_bytes_are_the_same_in_any_order_and_across_the_wrap(order, first, midstream):
    dialogue = Dialogue(sequences=(100, first)).open()
    dialogue.packets *= not midstream
    for number in order:
        dialogue.server("A", DATA, seq=first + 1 + 100 * number)
    assert measured(dialogue)[0] == 600


def test_the_round_trip_runs_from_the_last_syn_to_the_ack():
    dialogue = Dialogue().client("S").client("S", seq=100, after=1).server("SA", after=0.03).client("A", after=0.002)
    assert observe([batch(dialogue.client("A"))]).round_trips == [0.032]


@pytest.mark.parametrize("missing", range(3))
def test_only_a_whole_handshake_gives_a_round_trip(missing):
    packets = Dialogue().open().packets
    assert observe([batch(packets[:missing] + packets[missing + 1 :])]).round_trips == []


def ftp_with_one_mistake():
    dialogue = Dialogue(dport=21).open().server("PA", b"220 ready\r\n")
    for verdict in b"530 Login incorrect.\r\n", b"230 Welcome.\r\n":
        dialogue.client("PA", b"USER amy\r\n").server("PA", b"331 Password?\r\n")
        dialogue.client("PA", b"PASS secret\r\n").server("PA", verdict)
    return dialogue.close()


@pytest.mark.parametrize("copies", [1, 2])
def test_b33_a_failed_and_then_a_good_ftp_login(copies):
    found = only_connection([each for each in ftp_with_one_mistake().packets for _ in range(copies)])
    assert (found.service, found.num_failed_logins, found.logged_in) == ("ftp", 1, 1)
    assert len(KDD_FEATURES) == 41


def test_content_is_unknown_where_only_headers_were_captured():
    assert only_connection(ftp_with_one_mistake(), snap=54).num_failed_logins is None
