import pytest

from netwatch.errors import InputError
from netwatch.health.expert_rules import load_expert_rules


def load(tmp_path, text):
    (tmp_path / "rules.yaml").write_text(text)
    return load_expert_rules(tmp_path / "rules.yaml")


@pytest.mark.parametrize("head", ["version: 1\nrules:\n", ""])
def test_a_factor_left_out_of_a_rule_may_be_anything(tmp_path, head):
    (rule,) = load(tmp_path, head + "- {when: {congestion: high, delay: low}, then: bad, support: 0.7}")
    assert rule.spelled_out(5) == [((0, loss, 2), 1, 0.7) for loss in range(3)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected `version: 1`"),
        ("rules: []", "missing required field `version`"),
        ("version: 2\nlaws: []", "version '2'; this netwatch reads version 1"),
        ("[{when: {jitter: low}, then: bad}]", r"'jitter' is none of delay, loss, congestion - at `rules\[0\]`"),
        ("[{when: {loss: huge}, then: bad}]", "'huge' is none of low, medium, high"),
        ("[{when: {loss: low}, then: meh}]", "'meh' is none of down, bad"),
        ("[{when: {}, then: bad}]", r"rules\[0\].when"),
        ("[{when: {loss: low}, then: bad, support: 2}]", "<= 1.0"),
        ("[{when: {loss: low}, then: bad, suport: 1}]", "unknown field `suport`"),
        ("[{when: {loss: low, loss: high}, then: bad}]", "given twice"),
        ("[{", "not valid YAML"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)
