import socket

import pytest

from netwatch.config import Options
from netwatch.daemon.checking import check_all
from netwatch.errors import InputError
from tests.daemon.test_service import free_port


def check(folder, text):
    listen = "" if "listen:" in text else f"listen: {free_port(socket.SOCK_STREAM)}"
    (folder / "netwatch.yaml").write_text(f"flows: {{listen: [{free_port(socket.SOCK_DGRAM)}]}}\n{listen}\n{text}")
    return list(check_all(Options(folder / "netwatch.yaml").load()))


def test_a_good_configuration_passes_and_nothing_is_made(tmp_path):
    lines = check(tmp_path, "state_dir: new/state\nlogs: [later.log]\nincidents: {eve: eve.json}")
    assert (lines[-1], [path.name for path in tmp_path.iterdir()]) == (
        f"writing {tmp_path}/eve.json",
        ["netwatch.yaml"],
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("state_dir: netwatch.yaml", "not a folder"),
        ("state_dir: s\nlogs: [.]", "cannot follow"),
        ("state_dir: s\nincidents: {eve: .}", "not a file"),
        ("state_dir: s\nincidents: {eve: missing/eve.json}", "missing is not a folder"),
        ("state_dir: s\nlisten: 192.0.2.1:80", "cannot listen"),
        ("health: {model: netwatch.yaml}", "netwatch.yaml"),
    ],
)
def test_what_would_stop_the_daemon_is_found(tmp_path, text, complaint):
    with pytest.raises(InputError, match=complaint):
        check(tmp_path, text)


def test_a_port_that_another_program_has_is_a_fault(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other, pytest.raises(InputError, match="in use"):
        check(tmp_path, f"state_dir: s\nlisten: {other.getsockname()[1]}")
