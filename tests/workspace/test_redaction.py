import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.credentials import made_up, pem
from yologate.config.key_masking import MARK
from yologate.workspace.redaction import Redactor
from yologate.workspace.secret_files import secret_files
from yologate.workspace.secret_values import secret_values
from yologate.workspace.sensitive_paths import is_secret, path_rule, path_rules

RANDOM = made_up("{H32}")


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
        ("VITE_API_URL=https://api.example.com/v1\nPORT=8080\nAUTH_SERVER=https://id-2.eu-1.app-3.example.com/v1", []),
        ("TOKEN_TTL_SECONDS=86400\nKEYCLOAK_REALM=shop-eu-1\nSTACK=shop-2031-eu-west-1-assets-01", []),
        (made_up("AUTH0_CLIENT_ID={A32}\nVITE_SUPABASE_ANON_KEY={A40}\nGIT_SHA={H40}"), []),
        (f"HOOK_URL=https://host/hook/{RANDOM}\nKEY=made-up-4", [RANDOM, "made-up-4"]),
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


def test_a_yes_shows_what_is_in_that_secret_and_no_more(workspace):
    (workspace.root / ".env").write_text("DB_PASSWORD=hunter22\nPW=abc123\n")
    (workspace.root / ".npmrc").write_text("_authToken=made-up-token-1\n")
    text = "DB_PASSWORD=hunter22\nPW=abc123\n_authToken=made-up-token-1\n"
    redactor = Redactor.of(workspace, {}).but([str(workspace.root / name) for name in (".env", ".npmrc")])
    assert redactor.redact(text) == text.replace("made-up-token-1", MARK)


def test_a_value_that_the_reader_has_is_shown_unless_it_is_a_secret_files(workspace):
    (workspace.root / ".env").write_text("API_TOKEN=made-up-1\n")
    redactor = Redactor.of(workspace, {}).knowing({"made-up-1", "made-up-2"}.__contains__)
    assert redactor.redact("TOKEN=made-up-2 TOKEN=made-up-3 made-up-1") == f"TOKEN=made-up-2 TOKEN={MARK} {MARK}"


@pytest.mark.parametrize(
    ("content", "is_key"),
    [
        (b"PK\3\4 slides", False),
        (pem("PUBLIC KEY").encode(), False),
        (b"Question one has the answer B, and the next has C.\n" * 4, False),
        ((pem("CERTIFICATE") + pem("PRIVATE KEY")).encode(), True),
        (RANDOM.encode(), True),
        (bytes(range(200, 232)), True),
        (b"correct horse battery staple", True),
    ],
    ids=lambda it: str(it)[:20],
)
def test_a_key_file_is_a_secret_by_what_it_holds(content, is_key, workspace):
    (path := workspace.root / "talk.key").write_text(RANDOM)
    assert secret_files(workspace) == [path]
    path.write_bytes(content)
    assert (is_secret(path), secret_files(workspace)) == (is_key, [path] * is_key)


def test_a_talk_that_is_saved_as_a_folder_is_no_secret(tmp_path):
    (tmp_path / "talk.key").mkdir()
    assert [is_secret(tmp_path / name) for name in ("talk.key", "talk.key/Index.zip", "new.key")] == [
        False,
        False,
        True,
    ]
