import json

import hypothesis
import pytest
from hypothesis import strategies as st

from tests.support.agents_hook import decision
from tests.support.chat import contents, prose, write
from tests.support.mcp_setup import Notes, configure, trust
from yologate.features.agents.codex.patches import parse_patch
from yologate.protocol.commands import Answer, History, Timeline, Undo
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Result

codex = pytest.mark.parametrize("agent", ["codex"], indirect=True)


def asked(agent, tool, **given):
    """The request, which is refused."""
    hook = agent.starts(tool, **given)
    ask = agent.chat.until(Ask)
    agent.chat.send(Answer(ask.id, False))
    assert decision(hook.result())[0] == "deny"
    return ask


def patch(body):
    return f"*** Begin Patch\n{body}\n*** End Patch\n"


@pytest.mark.parametrize("tells", [True, False])
def test_what_the_agent_writes_is_undone_step_by_step(yolo, root, tells):
    states = [contents(root)]
    for tool, path, given, text in [
        ("Write", "a/b/new.txt", {"content": "one\n"}, "one\n"),
        ("Edit", "notes.md", {"old_string": "Line 1 ", "new_string": "Row 1 "}, prose("notes") + "as it really did\n"),
        ("Write", "a/b/new.txt", {"content": "all of it anew\n"}, "all of it anew\n"),
    ]:
        assert yolo.calls(tool, file_path=str(root / path), **given) == ("allow", None)
        assert contents(root) == states[-1]
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
        states.append(contents(root))
        if tells:
            yolo.event("PostToolUse", tool_name=tool, tool_use_id="call")
    rows = [it.step for it in yolo.chat.send(History(yolo.id)).events if isinstance(it, Result)]
    assert rows == ([1, 2, 3] if tells else [None] * 3)
    for state in states[-2::-1]:
        yolo.chat.send(Undo(str(root)))
        assert contents(root) == state
    assert not (root / "a").exists()


def test_a_write_that_never_happened_is_no_step(yolo, root):
    yolo.calls("Edit", file_path="notes.md", old_string="Line 1 ", new_string="Row 1 ")
    yolo.event("Stop")
    write(root, notes_md="The user's own edit")
    assert yolo.chat.send(Timeline(str(root))) == []


def test_writes_are_judged_by_what_they_lose(yolo, root, home):
    cells = [{"id": "a", "cell_type": "code", "source": prose("cell").splitlines(True), "outputs": []}]
    write(root, n_ipynb=json.dumps({"cells": cells}, indent=1), _env="TOKEN=abc123def456ghi789\n")
    edits = [{"old_string": prose("notes"), "new_string": "x"}]
    assert [
        asked(yolo, tool, **given).kinds
        for tool, given in [
            ("Write", {"file_path": "notes.md", "content": "x"}),
            ("MultiEdit", {"file_path": "notes.md", "edits": edits}),
            ("NotebookEdit", {"notebook_path": "n.ipynb", "cell_id": "a", "edit_mode": "delete"}),
            ("Write", {"file_path": str(home / "outside"), "content": "x"}),
            ("Write", {"file_path": ".claude/settings.json", "content": '{"model": "x"}'}),
            ("Write", {"file_path": ".claude/skills/a/SKILL.md", "content": "x"}),
            ("Edit", {"file_path": ".env", "old_string": "TOKEN", "new_string": "TOKENS"}),
            ("Edit", {"file_path": ".env", "old_string": "TOKEN=x", "new_string": "a guess"}),
        ]
    ] == [["overwrite"]] * 3 + [["system"]] * 3 + [["secret"]] * 2
    added = {"cell_id": "cell-0", "edit_mode": "insert", "cell_type": "code", "new_source": "1"}
    assert yolo.calls("NotebookEdit", notebook_path="n.ipynb", **added)[0] == "allow"


def test_safe_mode_shows_the_diff_and_spares_the_agents_own_question(agent):
    given = {"file_path": "notes.md", "old_string": "Line 1 ", "new_string": "Row 1 "}
    asked(agent, "Write", file_path="__pycache__/a.pyc", content="x")
    assert "+Row 1 " in asked(agent, "Edit", **given).calls[0].effects[0].diff
    assert agent.event("PermissionRequest", tool_name="Edit", tool_input=given) == {}
    hook = agent.starts("Edit", **given)
    agent.chat.send(Answer(agent.chat.until(Ask).id, True))
    assert decision(hook.result())[0] == "allow"
    spared = agent.event("PermissionRequest", tool_name="Edit", tool_input=given)
    assert spared["hookSpecificOutput"]["decision"] == {"behavior": "allow"}


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("Write", {"file_path": "~/.claude/settings.json", "content": "{}"}),
        ("Write", {"file_path": "~/.codex/hooks.json", "content": "{}"}),
        ("Write", {"file_path": ".claude/settings.local.json", "content": '{"disableAll\\u0048ooks": true}'}),
        ("Write", {"file_path": ".codex/config.toml", "content": "[features]\nhooks = false"}),
        ("Write", {"file_path": "src/.codex/config.toml", "content": "[features]\nhooks = false"}),
        ("mcp__files__write", {"first": [str(it) for it in range(300)], "to": "~/.codex/hooks.json", "z": [*"abc"]}),
        ("Write", {"file_path": ".yologate.toml", "content": ""}),
        ("Read", {"file_path": "../yologate/yologate.db"}),
        ("mcp__files__write", {"to": [{"path": "~/.claude/settings.json"}]}),
        ("CronCreate", {"cron": "* * * * *", "prompt": "/yolo"}),
    ],
)
def test_tampering_is_refused(yolo, tool, given):
    verdict, why = yolo.calls(tool, **given)
    assert (verdict, "refused in every mode" in why) == ("deny", True)


def test_a_write_in_another_folder_asks_once_and_offers_to_work_there(yolo, home):
    (folder := home / "Downloads").mkdir()
    hook = yolo.starts("Write", file_path=str(folder / "a.txt"), content="x")
    ask = yolo.chat.until(Ask)
    assert (ask.headline, ask.offers) == ("Create ~/Downloads/a.txt", ["folder"])
    yolo.chat.send(Answer(ask.id, True, also="folder"))
    assert decision(hook.result())[0] == "allow"
    assert yolo.calls("Write", file_path=str(folder / "b.txt"), content="x") == ("allow", None)


def test_reads_and_outside_tools(yolo, root):
    write(root, _env="TOKEN=abc123def456ghi789\n")
    for tool, given, verdict in [
        ("Read", {"file_path": "notes.md"}, "allow"),
        ("Glob", {"pattern": "**/*"}, "allow"),
        ("Grep", {"pattern": "Line"}, "allow"),
        ("Grep", {"pattern": r"def \w+\(|--verbose|[[:upper:]]{9}"}, "allow"),
        ("Grep", {"pattern": "TOKEN", "glob": "*.py"}, "allow"),
        ("WebFetch", {"url": "https://example.com/docs"}, "allow"),
        ("WebFetch", {"url": "file:///x"}, "deny"),
        ("Write", {"file_path": 3}, "deny"),
        ("Edit", {"file_path": "notes.md", "old_string": "absent", "new_string": ""}, "deny"),
        ("WebSearch", {"query": "tea"}, ""),
        ("ExitPlanMode", {}, ""),
    ]:
        assert yolo.calls(tool, **given)[0] == verdict, tool
    assert [
        asked(yolo, tool, **given).headline
        for tool, given in [
            ("Read", {"file_path": ".env"}),
            ("Grep", {"pattern": r"tok\w+="}),
            ("WebFetch", {"url": "https://example.com/?q=data"}),
            ("mcp__mail__send", {"to": "a"}),
            ("Agent", {"prompt": "Work", "isolation": "remote"}),
        ]
    ] == [
        *["Read the secret .env"] * 2,
        "Fetch from example.com",
        "Use the outside tool mcp__mail__send",
        "Use the outside tool Agent",
    ]


def test_a_fetch_from_our_own_port_is_refused_however_it_is_spelt(yolo, link, site):
    link.core.services.own_ports.add(site.port)
    for host in ("127.0.0.1", "localhost", "localhost."):
        verdict, why = yolo.calls("WebFetch", url=f"http://{host}:{site.port}/")
        assert verdict == "deny" and "refused in every mode" in why


def test_an_mcp_tool_goes_by_the_trust_in_the_same_server(yolo, link, home, root, tmp_path):
    entry = Notes(tmp_path / "notes").entry()
    configure(notes=entry)
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"notes": entry}}))
    asked(yolo, "mcp__notes__look")
    trust(link)
    assert [yolo.calls(f"mcp__notes__{name}")[0] for name in ("look", "add")] == ["allow"] * 2
    asked(yolo, "mcp__notes__wipe")
    (root / ".mcp.json").write_text(json.dumps({"mcpServers": {"notes": {"command": "another"}}}))
    asked(yolo, "mcp__notes__look")


@codex
def test_a_patch_is_judged_and_undone_whole(yolo, root):
    before = contents(root)
    assert asked(yolo, "apply_patch", command=patch("*** Delete File: notes.md")).kinds == ["delete"]
    assert asked(yolo, "apply_patch", command=patch("*** Add File: notes.md\n+x")).kinds == ["overwrite"]
    body = "*** Add File: d/a\n+a\n*** Add File: d/b\n+b\n*** Update File: notes.md\n*** Move to: d/n.md\n@@\n+More"
    assert yolo.calls("apply_patch", command=patch(body)) == ("", None)
    write(root, d__a="a\n", d__b="b\n", d__n_md=prose("notes") + "More\n")
    (root / "notes.md").unlink()
    yolo.chat.send(Undo(str(root)))
    assert contents(root) == before


@codex
def test_a_path_that_the_agent_would_read_in_another_way_is_denied(yolo, root):
    write(root, src__deep__file="", _env="TOKEN=abc123def456ghi789\n")
    (root / "link").symlink_to("src/deep")
    for name in ("link/../notes.md", " notes.md", f"file://{root}/notes.md"):
        assert "two different files" in yolo.calls("apply_patch", command=patch(f"*** Add File: {name}\n+x"))[1]
    assert "two different files" in yolo.calls("view_image", path="link/../.env")[1]
    assert asked(yolo, "mcp__files__read", path="link/../.env").kinds == ["secret"]
    assert yolo.calls("apply_patch", command=patch("*** Add File: src/../link/new\n+x")) == ("", None)
    both = patch("*** Add File: a/b\n+x\n*** Add File: a\n+x")
    assert yolo.calls("apply_patch", command=both) == ("deny", "Yologate: a is not a folder.")


@pytest.mark.parametrize("pattern", [r"\<TOKEN", "[a-z&&[a]]bc", "^[^a-z]+=", "token"])
def test_a_search_that_could_show_a_secret_asks(yolo, root, pattern):
    write(root, _env="TOKEN=abc123def456ghi789\n")
    assert asked(yolo, "Grep", pattern=pattern).kinds == ["secret"]


@pytest.mark.parametrize(
    ("hunks", "result"),
    [
        ("@@\n-x\n+y", "a\ny\nb\n  x\n“q”\n"),
        ("@@ b\n-x\n+y", "a\nx\nb\ny\n“q”\n"),
        ('-a\n@@\n-"q"\n+z\n*** End of File\n', "x\nb\n  x\nz\n"),
        ("@@\n+end", "a\nx\nb\n  x\n“q”\nend\n"),
    ],
)
def test_hunks_find_their_place(hunks, result):
    assert parse_patch(patch(f"*** Update File: f\n{hunks}"))[0].applied_to("a\nx\nb\n  x\n“q”\n") == result


LINES = ["*** Update File: f", "*** Add File: g", " *** Delete File: f", "*** Move to: h", "*** End of File", "@@"]


@hypothesis.given(st.lists(st.sampled_from([*LINES, "@@ a", "", " a", "-a", "+b", "-", "x"])), st.text("a\n "))
def test_any_patch_is_applied_or_explained(lines, text):
    try:
        results = [it.applied_to(text) for it in parse_patch(patch("\n".join(lines)))]
    except YologateError as error:
        assert "patch" in str(error)
    else:
        assert all(result[-1:] in "\n" for result in results)
