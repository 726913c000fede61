import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.outputs.incidents.support import announcing, incident, new
from tests.support import SAMPLE, netwatch


@pytest.fixture
def state(tmp_path):
    with announcing(tmp_path) as announcer:
        announcer.publish(new(*(incident(number, status="closed") for number in range(0xA0, 0xA6))))
    return tmp_path


def feedback(state, *arguments):
    return netwatch("feedback", *arguments, "--state-dir", state)


def marks(state):
    return [
        (each["incident"]["id"][-2:], each["verdict"]) for each in json.loads(feedback(state, "--json").out)["marks"]
    ]


def test_marks_are_listed_replaced_and_undone(state):
    assert feedback(state).out == "No incident is marked\n"
    assert "is silenced" in feedback(state, "0000000000A1", "--false-alarm", "--note", "[red]\x1b[2J").out
    feedback(state, "0000000000a2", "--false-alarm")
    feedback(state, "0000000000a2", "--confirm")
    assert marks(state) == [("a1", "false_alarm"), ("a2", "confirmed")]
    listed = feedback(state).out
    assert "[red]" in listed
    assert "\x1b" not in listed
    assert (state / "feedback.json").stat().st_mode & 0o777 == 0o640
    (state / "incidents.db").unlink()
    assert feedback(state, "0000000000a1", "--undo").status == 0
    assert marks(state) == [("a2", "confirmed")]


def test_marks_made_at_once_are_all_kept(state):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: feedback(state, f"{number:012x}", "--confirm"), range(0xA0, 0xA6)))
    assert len(marks(state)) == 6


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("0000000000a1", 2, "one of"),
        ("--confirm", 2, "one of"),
        ("0000000000a1 --confirm --undo", 2, "one of"),
        ("00 --confirm", 1, "several ids"),
        ("ff --confirm", 1, "no incident"),
        ("0000000000a1 --undo", 1, "no marked incident"),
        (f"00 --confirm --from {SAMPLE}", 1, "is not what"),
    ],
)
def test_mistakes_are_named(state, arguments, status, words):
    result = feedback(state, *arguments.split())
    assert (result.status, words in result.err) == (status, True)
    assert not (state / "feedback.json").exists()


@pytest.mark.parametrize(("text", "words"), [("{", "damaged"), ('{"version": 2}', "newer")])
def test_a_file_that_cannot_be_read_is_left_alone(state, text, words):
    (state / "feedback.json").write_text(text)
    assert words in feedback(state, "0000000000a1", "--confirm").err
    assert words in netwatch("analyze", SAMPLE, "--state-dir", state).err
    assert (state / "feedback.json").read_text() == text


def test_analyze_goes_by_marks_on_its_own_incidents(tmp_path):
    state, result, eve = tmp_path / "state", tmp_path / "result.json", tmp_path / "eve.json"
    assert "no state directory" in netwatch("analyze", SAMPLE, "--state-dir", state).err
    result.write_text(netwatch("analyze", SAMPLE, "--json").out)
    scan, flood = json.loads(result.read_text())["incidents"]
    feedback(state, scan["id"], "--false-alarm", "--from", result)
    after = json.loads(netwatch("analyze", SAMPLE, "--json", "--eve", eve, "--state-dir", state).out)
    assert after["incidents"] == [flood]
    assert [(each["id"], each["status"], each["like"]) for each in after["silenced"]] == [
        (scan["id"], "silenced", scan["id"])
    ]
    assert scan["id"] not in eve.read_text()
    assert "1 silenced by your feedback" in netwatch("analyze", SAMPLE, "--state-dir", state).out


@pytest.mark.parametrize(
    "change",
    [
        {"severity": "grave"},
        {"connections": 0},
        {"packets": 10**400},
        {"target": "printer"},
        {"targets": [{"first": "10.0.0.300", "last": "10.0.0.1", "count": 1}]},
        {"ports": [{"protocol": "TCP", "first": 2, "last": 1, "count": 1}]},
        {"ports": [{"protocol": "TCP", "first": 1, "last": 1, "count": 0}]},
    ],
)
def test_an_incident_that_was_edited_into_nonsense_is_refused(state, change):
    result, file = state / "result.json", state / "feedback.json"
    marked = json.loads(feedback(state, "0000000000a1", "--confirm", "--json").out)["incident"]
    result.write_text(json.dumps({"incidents": [marked | change]}))
    refused = feedback(state, "0000000000a1", "--confirm", "--from", result)
    assert (refused.status, str(result) in refused.err) == (1, True)
    document = json.loads(file.read_text())
    document["marks"][0]["incident"] |= change
    file.write_text(json.dumps(document))
    assert "damaged" in feedback(state).err
