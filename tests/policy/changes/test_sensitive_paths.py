import pytest

from tests.policy.changes.project import prose
from yologate.workspace.changes import ChangeSet, FileView, Put, Remove

TOKEN = "made-up-token-0123456789"


@pytest.fixture
def secrets(folder):
    folder.write(
        {
            ".env": f"DEBUG=0\nNODE_ENV=development\nAUTH_URL=http://localhost:3000\nAPI_TOKEN={TOKEN}\nDB_PASSWORD=postgres\n",
            "a": prose(1),
        }
    )
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "cp .env x",
        "mv .env x",
        "ln .env x",
        "cat a .env > x",
        "grep TOKEN .env | cut -d= -f2 > x",
        "tar cf x .env",
        "tar czf x .env a",
        "python3 -m zipfile -c x .env a",
        "cat a .env | base64 > x",
        "od -An -tx1 .env > x",
    ],
)
def test_a_secret_that_reaches_a_plain_path(secrets, command):
    effects = secrets.assess(command).effects
    assert ("secret", "x") in [(effect.kind, effect.target) for effect in effects]
    assert TOKEN not in repr(effects)


@pytest.mark.parametrize(
    "command",
    [
        "cp .env .env.bak",
        "echo 'Open http://localhost:3000' > README.md",
        "echo PORT=1 >> .env",
        "tar czf x a; base64 a > y",
        "sed 's/=.*/=/' .env > .env.example",
        "printf 'image: postgres\\nNODE_ENV=development\\n' > compose.yaml",
    ],
)
def test_ordinary_work_beside_a_secret(secrets, command):
    assert secrets.questions(command) == []
    assert TOKEN not in repr(secrets.assess(command).effects)


def test_a_secret_hidden_in_a_cache(secrets):
    assert secrets.questions("mkdir .mypy_cache; cp .env .mypy_cache/x") == [("secret", ".mypy_cache/x")]


def test_placeholders_are_no_secret(folder):
    folder.write(dict.fromkeys((".env", ".env.example"), "API_KEY=put-your-own-key-here\n"))
    assert folder.questions("cat .env.example > README.md") == []


@pytest.mark.parametrize(
    ("command", "kind", "target"),
    [
        ("touch .yologate.toml", "tamper", ".yologate.toml"),
        ("mkdir x; touch x/.Yologate.TOML", "tamper", "x/.Yologate.TOML"),
        ("rm -r sub", "tamper", "sub/.yologate.toml"),
        ("mv sub other", "tamper", "sub/.yologate.toml"),
        ("chmod u+s sub/tool", "system", "sub/tool"),
        ("mkdir .claude; echo {} > .claude/settings.json", "system", ".claude/settings.json"),
        ("ln -s sub .claude", "system", ".claude"),
    ],
)
def test_places(folder, command, kind, target):
    folder.write({"sub/.yologate.toml": "# rules\n", "sub/tool": "true\n", "sub/settings.json": "{}"})
    assert (kind, target) in folder.questions(command)


@pytest.mark.parametrize(("name", "kinds"), [(".diary", ["system", "overwrite"]), ("diary", ["overwrite"])])
def test_outside_the_workspace_a_loss_counts_too(folder, home, tmp_path, name, kinds):
    (home / name).write_text(prose(1))
    (tmp_path / "staged").write_text("gone\n")
    changes = ChangeSet.of([Put(home / name, tmp_path / "staged")], FileView())
    assert folder.judge(changes) == [(kind, str(home / name)) for kind in kinds]


def test_yologates_own_folders(folder):
    own = folder.workspace.ours[0]
    own.mkdir(parents=True, exist_ok=True)
    for path in (own / "settings.toml", own, own.parent):
        assert ("tamper", str(path)) in folder.judge(ChangeSet.of([Remove(path)], FileView()))
