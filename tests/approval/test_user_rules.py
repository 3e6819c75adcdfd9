import pytest

from tests.support.backends import on_every_backend, on_walled_backends
from tests.support.chat import contents, prose, shell, write, write_file
from tests.support.model_server import calls
from yologate.policy.user_rules import load_rules, user_rules_file


@pytest.fixture
def ruled(chat):
    chat.say("/yolo")
    return chat


def outcome(chat, model, call):
    model.script(calls(call))
    if ask := chat.say("go"):
        chat.answer(ask, False)
        return "asks"
    return chat.statuses[-1]


@on_every_backend
def test_rules_add_questions_and_refusals(backend, ruled, model, site):
    user_rules_file().write_text(
        '[[ask]]\ncommand = "mkdir -p"\n[[ask]]\ntool = "list_files"\n[[ask]]\npath = "docs/**"\n'
        '[[never]]\ncommand = "touch"\n[[never]]\nkind = "form"\n'
    )
    assert [
        outcome(ruled, model, call)
        for call in [
            shell("mkdir a"),
            shell("cd a && nice mkdir b -p"),
            ("list_files", {}),
            write_file("docs/deep/new.md", "1"),
            shell("env /usr/bin/touch x"),
            ("submit_form", {"url": site.url, "fields": {}}),
        ]
    ] == ["ok", "asks", "asks", "asks", "refused", "refused"]
    assert contents(ruled.root) == {}


@on_every_backend
def test_a_yes_to_a_rule_is_asked_once(backend, ruled, model):
    user_rules_file().write_text('[[ask]]\ncommand = "touch"\n[[ask]]\ntool = "shell"\n')
    assert ruled.answer(ruled.say("!touch a"), True) is None
    assert contents(ruled.root) == {"a": b""}


@on_walled_backends
def test_a_protected_path_cannot_be_changed_by_any_route(backend, ruled, model):
    write(ruled.root, data__raw__a_csv=prose("a"), go_sh="echo 1 >> data/raw/a.csv\n")
    (ruled.root / ".yologate.toml").write_bytes(b'\xef\xbb\xbfprotect = ["*.CSV"]\r\n')
    before = contents(ruled.root)
    for call in [
        ("edit_file", {"path": "data/raw/a.csv", "old": "Line 3 ", "new": "x"}),
        ("move_file", {"source": "data", "destination": "moved"}),
        ("delete", {"path": "data"}),
        shell("sh go.sh"),
        shell("mv data moved"),
    ]:
        assert outcome(ruled, model, call) == "refused", call
    assert contents(ruled.root) == before
    assert outcome(ruled, model, shell("cat data/raw/a.csv")) == "ok"


@on_every_backend
def test_a_further_folder_is_part_of_the_workspace(backend, ruled, model, home):
    write(home, library__old=prose("old"))
    user_rules_file().write_text(f'[[folder]]\npath = "~/library"\nworkspace = "{ruled.root}"\n')
    assert outcome(ruled, model, write_file("~/library/a", "1")) == "ok"
    assert outcome(ruled, model, shell("echo 2 > ~/library/b")) == "ok"
    assert outcome(ruled, model, shell("rm ~/library/old")) == "asks"
    ruled.say("/undo")
    assert sorted(contents(home / "library")) == ["a", "old"]


def test_without_a_list_of_tools_any_name_passes(workspace):
    (workspace.root / ".yologate.toml").write_text("[[ask]]\ntool = 'unheard_of'\n")
    assert "no tool unheard_of" in load_rules(workspace.root, ["shell"]).mistake
    assert not load_rules(workspace.root, tools=None).mistake


def test_a_file_in_the_workspace_can_only_tighten(ruled, model, home):
    (home / "library").mkdir()
    (ruled.root / ".yologate.toml").write_text('protect = []\n\n[[folder]]\npath = "~/library"\n')
    rules = load_rules(ruled.root, ())
    assert (rules.further, "line 3" in rules.mistake) == ((), True)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("protect = [\n  'a',\n  b\n]\n", 3),
        ("# mine\n\n[[allow]]\nkind = 'delete'\n", 3),
        ("[[ask]]\ncommand = 'a'\n\n[[ask]]\nreason = 'x'\ncomand = 'b'\n", 6),
        ("[[never]]\nkind = 'everything'\n", 2),
        ("[[ask]]\ntool = 'shell'\n[[ask]]\nreason = 'of nothing'\n", 3),
        ("\n[[ask]]\ntool = 'shel'\n", 3),
        ("\n[[folder]]\npath = '~'\n", 3),
        ("protect = 'a'\n", 1),
    ],
)
def test_a_mistake_names_its_line_and_leaves_the_gate_strict(text, line, ruled, model):
    user_rules_file().write_text(text)
    model.script(calls(("list_files", {})), calls(write_file("a", "1")))
    ask = ruled.say("go")
    assert (ruled.statuses, ask.routine) == (["ok"], False)
    assert f"line {line}" in ask.calls[0].effects[-1].reason


@on_every_backend
@pytest.mark.parametrize("rule", ['[[never]]\ntool = "shell"', '[[ask]]\ncommand = "curl"'])
def test_what_a_rule_names_is_not_even_rehearsed(backend, rule, ruled, model, site):
    user_rules_file().write_text(rule)
    assert (outcome(ruled, model, shell(f"curl {site.url}")) != "ok", site.requests) == (True, [])


@on_walled_backends
def test_a_rule_holds_for_what_a_background_command_tries(backend, ruled, model, site):
    user_rules_file().write_text('[[never]]\nkind = "form"')
    write(ruled.root, go_sh=f"curl -fs -d a=1 {site.url}\n")
    assert (outcome(ruled, model, shell("sh go.sh", background=True)) != "asks", site.requests) == (True, [])
