from benchmarks.daemon_kills import measure


def test_the_real_daemon_has_stored_what_it_announced_however_it_ends(tmp_path):
    outcome = measure(tmp_path, kills=2, stops=1)
    assert len(outcome.announced) >= 3
    assert (outcome.missing, outcome.unsound_stores, outcome.wrongly_open, outcome.stop_statuses) == (set(), 0, 0, {0})
