import json
import random
import shutil
import threading
from collections import Counter

import pytest

from netwatch.errors import InputError
from netwatch.sources.logs import following, growing
from netwatch.sources.logs.following import FollowedLog
from netwatch.sources.logs.scanning import LONGEST_LINE
from netwatch.traffic.observer import Tick

NAMES = "ts", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "conn_state"
HEADER = "#separator \\x09\n#path\tconn\n#fields\t" + "\t".join(NAMES) + "\n#types\ttime\n"


def values(port):
    return 1700000000.5, "192.0.2.1", port, "192.0.2.2", 80, "tcp", "SF"


def tsv(port):
    return "\t".join(map(str, values(port))) + "\n"


def zeek_json(port):
    return json.dumps(dict(zip(NAMES, values(port), strict=True))) + "\n"


def eve(port):
    ends = {"src_ip": "192.0.2.1", "src_port": port, "dest_ip": "192.0.2.2", "dest_port": 80, "proto": "TCP"}
    return json.dumps({"event_type": "flow", **ends, "flow": {"start": "2023-11-14T22:13:20.000000+0000"}}) + "\n"


every_format = pytest.mark.parametrize(("head", "line"), [(HEADER, tsv), ("", zeek_json), ("", eve)])


def append(path, text):
    with path.open("a") as file:
        file.write(text)


class Follower:
    def __init__(self, path):
        self.log, self.skipped, self.stop = FollowedLog(path), Counter(), threading.Event()
        self.log.open()
        self.stop.set()

    def ports(self):
        """Of the records that are new."""
        *batches, last = self.log.batches(self.stop)
        assert isinstance(last, Tick)
        self.skipped += sum((Counter(each.skipped) for each in batches), Counter())
        return [port for each in batches for port in each.flows["source_port"].tolist()]

    @property
    def status(self):
        (status,) = self.log.status().values()
        return status


@pytest.fixture
def path(tmp_path):
    return tmp_path / "conn.log"


@every_format
def test_it_starts_at_the_end_but_knows_the_header_and_the_half_written_line(path, head, line):
    path.write_text(head + line(1) * 30_000 + line(2)[:20])
    follower = Follower(path)
    assert follower.ports() == []
    append(path, line(2)[20:] + line(3))
    assert (follower.ports(), follower.skipped) == ([2, 3], {})
    assert follower.log.status() == {f"log:{path}": (True, 2, 0)}


@every_format
def test_a_missing_and_then_empty_file_is_awaited_and_read_in_any_pieces(path, head, line, caplog):
    follower = Follower(path)
    assert (follower.ports(), follower.ports(), follower.status.is_up, len(caplog.messages)) == ([], [], False, 1)
    path.touch()
    assert (follower.ports(), follower.status.is_up) == ([], True)
    text, ports, sizes = head + "".join(map(line, range(50))), [], random.Random(0)
    while text:
        size = sizes.randint(1, 150)
        append(path, text[:size])
        text, ports = text[size:], ports + follower.ports()
    assert (ports, follower.skipped) == (list(range(50)), {})


@every_format
def test_a_renamed_file_is_read_for_as_long_as_it_is_written(path, head, line, monkeypatch):
    path.write_text(head)
    follower = Follower(path)
    append(path, line(1))
    old = path.rename(path.with_suffix(".1"))
    assert follower.ports() == [1]
    append(old, line(2))
    path.write_text(head + line(3))
    assert follower.ports() == [2, 3]
    append(old, line(4).rstrip())
    monkeypatch.setattr(following, "LINGER_SECONDS", -1)
    assert follower.ports() == [4]
    append(old, line(5))
    assert (follower.ports(), follower.skipped) == ([], {})


@every_format
@pytest.mark.parametrize("regrown", [0, 1, 100])
def test_what_was_unread_at_a_truncation_comes_from_the_copy(path, head, line, regrown):
    path.write_text(head + line(1))
    follower = Follower(path)
    append(path, line(2))
    shutil.copy(path, path.with_name("conn.log.1"))
    path.write_text(line(3) * regrown)
    assert follower.ports() == [2] + [3] * regrown
    append(path, line(4))
    assert (follower.ports(), follower.skipped) == ([4], {})


def test_a_writer_that_keeps_its_place_after_a_truncation(path):
    with path.open("w", buffering=1) as writer:
        writer.write(eve(1))
        follower = Follower(path)
        path.write_text("")
        writer.write(eve(2))
    assert (follower.ports(), follower.skipped) == ([2], {})


def test_a_link_that_moves_and_moves_back_repeats_nothing(path, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text(HEADER + tsv(1))
    second.write_text(zeek_json(3))
    path.symlink_to(first)
    follower = Follower(path)
    for target, port, expected in (second, 2, [2, 3]), (first, 4, [4]):
        append(first, tsv(port))
        path.unlink()
        path.symlink_to(target)
        assert follower.ports() == expected


@every_format
def test_bad_lines_are_counted_logged_once_and_never_fatal(path, head, line, caplog, monkeypatch):
    monkeypatch.setattr(growing, "CHUNK_BYTES", LONGEST_LINE // 3)
    path.write_text(head)
    follower = Follower(path)
    bad = line(1).replace("192.0.2.1", "x") * 3000 + "noise\n" + "#fields\tts\tid.orig_h\tid.resp_h\n"
    append(path, line(1) + bad + "x" * 3 * LONGEST_LINE + "\n" + line(2))
    assert (follower.ports(), follower.skipped, len(caplog.messages)) == ([1, 2], {"bad_record": 3002}, 1)


def test_random_bytes_leave_it_reading(path):
    path.write_text(HEADER)
    follower = Follower(path)
    with path.open("ab") as file:
        file.write(random.Random(0).randbytes(200_000) + b"\n" + tsv(7).encode())
    assert follower.ports() == [7]


def test_a_folder_is_an_error_with_the_fix(tmp_path):
    with pytest.raises(InputError, match="name the log file itself"):
        FollowedLog(tmp_path).open()


def test_an_unreadable_file_is_an_error_with_the_fix(path, monkeypatch):
    def refuse(_path):  # root may read anything
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(growing, "_open_regular", refuse)
    with pytest.raises(InputError, match=r"Permission denied.*group"):
        FollowedLog(path).open()
