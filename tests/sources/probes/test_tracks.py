from netwatch.sources.probes.targets import parse_target
from netwatch.sources.probes.tracks import MOST_WAITING_RESULTS, Track


def test_rows_come_once_in_the_order_of_sending():
    track = Track(parse_target("127.0.0.1"))
    track.answered(20, 7)
    track.lost(10)
    assert track.drain().tolist() == [(10, -1), (20, 7)]
    assert len(track.drain()) == 0


def test_undrained_rows_give_way_to_newer_ones():
    track = Track(parse_target("127.0.0.1"))
    for sent in range(MOST_WAITING_RESULTS + 5):
        track.answered(sent, 1)
    assert track.drain()["sent"].tolist() == list(range(5, MOST_WAITING_RESULTS + 5))
    assert track.status.dropped_results == 5
