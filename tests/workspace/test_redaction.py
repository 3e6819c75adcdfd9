import pytest
from hypothesis import given
from hypothesis import strategies as st

from yologate.config.key_masking import MARK
from yologate.workspace.redaction import Redactor, secret_values
from yologate.workspace.sensitive_paths import path_rule, path_rules


@pytest.mark.parametrize("name", [name for name, rule in path_rules().items() if "patterns" in rule])
def test_each_path_rule_holds_for_its_examples(name):
    examples, rule = path_rules()[name], path_rule(name)
    assert [path for path in examples["match"] + examples["not_match"] if rule.matches(path)] == examples["match"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("export API_TOKEN='made up value'\r\n", ["made up value"]),
        ('{"client_secret": "made-up-1"}', ["made-up-1"]),
        ("machine host login me password made-up-2", ["made-up-2"]),
        ("DATABASE_URL=postgres://me:made-up-3@localhost/app", ["made-up-3"]),
        ("API_TOKEN=abc123\nAUTH_ENABLED=true\nAPI_KEY=changeme", ["TOKEN=abc123"]),
        ("DB_PASSWORD=postgres", ["PASSWORD=postgres"]),
        ("DEBUG=1\nAUTH_URL=http://localhost:3000\nAUTHOR=Some-body\nKEY_FILE=server.pem\nTOKEN=$OTHER_ONE", []),
    ],
)
def test_which_values_are_secret(text, values):
    assert list(secret_values(text)) == values


@given(st.lists(st.integers(0, 40), max_size=6))
def test_a_secret_is_hidden_however_the_stream_is_cut(cuts):
    redactor, text = Redactor({"made-up-value": []}), "a made-up thing, and made-up-value here\n"
    shown = held = ""
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), len(text)], strict=True):
        more, held = redactor.redact_stream(held + text[start:end])
        shown += more
    assert shown == text.replace("made-up-value", MARK)


def test_no_end_of_a_value_shows_after_a_long_name(workspace):
    (workspace.root / ".env").write_text(line := "SECRET_ACCESS_KEY=made-up-value-with-an-end\n")
    assert Redactor.of(workspace, {}).redact(line) == f"{MARK}\n"
