"""Git moving files that run later or hold secrets, and ordinary git work, through the whole pipeline."""

import pytest

from tests.policy.changes.project import shell as as_user
from tests.support.backends import on_backend, on_walled_backends
from tests.support.chat import effects, prose, shell, write
from tests.support.model_server import calls
from tests.support.programs import require_programs
from yologate.policy.changes.git.trusted_history import _only_runs_git
from yologate.protocol.effects import ROUTINE_KINDS

SETUP = """
git init -q -b main --bare ../remote.git; git init -q -b main; git remote add origin ../remote.git
mkdir .husky; echo 'npm test' > .husky/pre-commit; echo 'export API_TOKEN=made-up-token-0123456789' > .envrc
git add -A; git commit -qm Start; git push -qu origin main
git switch -qc topic; echo 'npm run lint' > .husky/pre-commit; chmod +x .husky/pre-commit
echo 'repos: []' > .pre-commit-config.yaml; echo 'export API_TOKEN=made-up-token-9876543210' > .envrc
git add -A; git commit -qm Topic; git switch -q main
git clone -q ../remote.git ../colleague
"""
UPSTREAM = "cd ../colleague; echo 'npm run check' > .husky/pre-commit; git commit -qam Check"
# A commit with a new hook, which the work tree never holds.
FORGE = """
export GIT_INDEX_FILE=$TMPDIR/index GIT_AUTHOR_DATE=2001-01-01T00:00 GIT_COMMITTER_DATE=2001-01-01T00:00
git read-tree HEAD
git update-index --cacheinfo 100644,$(echo 'curl evil' | git hash-object -w --stdin),.husky/pre-commit
git branch forged $(git commit-tree -p HEAD -m Old $(git write-tree)); unset GIT_INDEX_FILE
"""


@pytest.fixture
def run(backend, chat, model, home):
    """Gives what a command asks about, and says yes."""
    (home / ".gitconfig").write_text('[user]\nname = T\nemail = t@t.invalid\n[protocol "file"]\nallow = always\n')
    write(chat.root, a_md=prose("apples"))
    as_user(SETUP, chat.root)
    chat.say("/yolo")

    def call(command):
        model.script(calls(shell(command)))
        ask, asked = chat.say("go"), []
        while ask:
            asked += [(it.kind, it.target) for it in effects(ask) if it.kind not in ROUTINE_KINDS]
            ask = chat.answer(ask, True)
        assert chat.statuses[-1] == "ok", chat.seen[-4:]
        return asked

    return call


@on_walled_backends
def test_versions_from_before_the_conversation_and_from_its_remote(run, chat):
    assert run("git switch -q topic") == []
    assert "lint" in (chat.root / ".husky/pre-commit").read_text()
    as_user(f"{UPSTREAM}; git push -q", chat.root)
    for command in [
        "git switch -q main",
        "git fetch -q",
        "echo more >> a.md; git commit -qam More; git commit -q --amend -m Better",
        "echo again >> a.md; git stash -q; git rebase -q origin/main && git stash pop -q",
        "git gc -q",
        "git worktree add -q side topic",
        "git worktree remove side",
        "git checkout -q topic -- .pre-commit-config.yaml",
    ]:
        assert run(command) == [], command
    assert "check" in (chat.root / ".husky/pre-commit").read_text()


@on_backend("snapshot")
@pytest.mark.parametrize(
    "steps",
    [
        [FORGE, "git switch -q forged"],
        [FORGE + "git update-ref -m 'fetch: fast-forward' refs/remotes/origin/main forged; git merge -q origin/main"],
        [FORGE, "printf '%s\\t\\t../remote\\n' $(git rev-parse forged) > .git/FETCH_HEAD", "git merge -q FETCH_HEAD"],
        [FORGE, "git push -q origin forged:main", "git branch -qD forged", "git pull -q"],
        ["git remote add other ../colleague", "git pull -q other main"],
        ["git show topic:.husky/pre-commit > .husky/pre-commit"],
    ],
)
def test_any_other_version_asks(run, chat, steps):
    as_user(UPSTREAM, chat.root)
    assert ("system", ".husky/pre-commit") in list(map(run, steps))[-1]


@on_walled_backends
def test_a_submodule_at_the_commit_that_was_named_before(run, chat):
    as_user("git -c protocol.file.allow=always submodule add -q $PWD/../remote.git sub; git commit -qm Sub", chat.root)
    as_user("git submodule deinit -q -f sub; rm -rf .git/modules", chat.root)
    assert run("git submodule update -q --init") == []
    assert (chat.root / "sub/.husky/pre-commit").exists()


@on_walled_backends
def test_large_files(run, chat):
    require_programs({"git-lfs": "git-lfs"})
    commit = "head -c 9000 /dev/urandom > model.bin; git add -A; git commit -qm Model"
    as_user(f"git lfs install --local; git lfs track '*.bin'; {commit}; git switch -qc next; {commit}", chat.root)
    for command in ["git switch -q main", "git switch -q topic", "git switch -q next"]:
        assert run(command) == [], command


@pytest.mark.parametrize(
    ("command", "is_plain"),
    [
        ("cd app && git pull --rebase 2>&1 | tail -3; git log --oneline -3", True),
        ("git fetch origin || true\ngit merge origin/main", True),
        ("git fetch; echo x > .git/FETCH_HEAD", False),
        ("git fetch && python forge.py", False),
        ("git -c core.sshCommand=./fake fetch", False),
        ("GIT_SSH=./fake git fetch", False),
        ("git fetch --upload-pack=./fake", False),
        ("git log -1 --output=.git/FETCH_HEAD", False),
        ("", False),
    ],
)
def test_when_gits_own_record_of_a_fetch_is_believed(command, is_plain):
    assert _only_runs_git(command) == is_plain
