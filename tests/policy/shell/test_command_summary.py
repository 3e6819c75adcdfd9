import pytest

from tests.undo.trees import write
from yologate.policy.shell.command_summary import summarise
from yologate.workspace.changes import FileView


@pytest.fixture
def parsed(workspace):
    return lambda command: summarise(command, workspace.root, FileView())


@pytest.mark.parametrize(
    "command",
    [
        "ls -l .env; pytest",
        "git rm --cached .env",
        "echo A=1 >> .env",
        "[ -f .env ] && [[ -s .env ]]",
        "tar c --exclude=.env --exclude .env .",
        "wc -l < .env",
        "cat .env | wc -l",
        'grep -E -q "^$KEY=" .env',
        "bash -lc 'test -f .env && pytest'",
        "pytest # reads .env",
    ],
)
def test_listing_testing_or_counting_a_file_does_not_read_it(parsed, command):
    assert ".env" not in parsed(command).read_names


@pytest.mark.parametrize(
    "command",
    [
        "tr a b < .env",
        "cat .e'n'v | cut -c1",
        "ls; rev .env",
        'echo "$(rev .env)"',
        "echo 'true; rev .env' | sh",
        "wc -l $(rev .env)",
        "grep KEY .env",
        "find -exec wc {} \\; -exec rev .env \\;",
        "for file in .env; do rev $file; done",
        "while read line; do :; done < .env",
        "files=(a .env)",
        "rev ${FILE:-./.env}",
        "sh -c 'ls; rev .env'",
        "node -e 'const a = load(\".env\")'",
        "python - <<END\nopen('.env')\nEND",
        "coproc rev .env",
    ],
)
def test_any_other_use_of_a_file_may_read_it(parsed, command):
    assert ".env" in parsed(command).read_names


def test_programs_are_found_at_any_depth(parsed):
    assert parsed("if A=1 grep 'x; y' .; then echo \"$(pytest)\" | sort; fi").programs == {
        *("grep", "echo", "pytest", "sort")
    }
    assert parsed("coproc grep x").programs == {""}


def test_named_scripts_count_but_secrets_are_not_opened(parsed, workspace):
    scripts = {"a.sh": 'git \\\n add "$HOME"/notes', "b.py": "run(['cargo', 'b'])", ".env": "#!/bin/sh\nmvn"}
    write(workspace.root, scripts)
    found = parsed("sh a.sh; python b.py; sh .env; echo stash")
    assert found.mentions("git add") and found.mentions("cargo") and "${HOME}/notes" in found.texts
    assert not found.mentions("git stash", "mvn")
