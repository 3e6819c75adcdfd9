import os
import sqlite3
from contextlib import closing

import pytest

from yologate.policy.shell.analysis import analyse
from yologate.workspace.changes import FileView


def prose(topic):
    return "".join(f"{topic} {number} needs {topic}-{number * 7} before launch\n" for number in range(12))


PROJECT = {
    "notes.txt": prose("supplier"),
    "docs/guide.md": prose("checkout"),
    "docs/faq.md": prose("refund"),
    "package.json": '{"name": "app", "scripts": {"build": "node run.js"}}\n',
    "Makefile": "all:\n\tsh run.sh\n",
    "run.sh": "echo running\n",
    "run.js": "console.log(1)\n",
    ".env": "TOKEN=made-up-token-for-tests\n",
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/packed-refs": f"{'1' * 40} refs/heads/old\n",
    ".git/config": '[core]\n\tbare = false\n[remote "origin"]\n\turl = ../remote.git\n',
    ".git/hooks/pre-commit.sample": "",
}
HOME = {".ssh/id_ed25519": "made-up-key-for-tests\n", ".bashrc": prose("alias"), "todo.txt": prose("errand")}


@pytest.fixture
def project(workspace, home):
    for root, files in ((workspace.root, PROJECT), (home, HOME)):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
    for name in (".git/objects", ".git/refs", "../remote.git"):
        (workspace.root / name).mkdir()
    with closing(sqlite3.connect(workspace.root / "app.db")) as database:
        database.executescript("PRAGMA synchronous = OFF; CREATE TABLE t (a); INSERT INTO t VALUES (1)")
    return workspace


@pytest.fixture
def look(project, home):
    """Analyses a command in the project, where a fetch is plain unless it has a query of its own."""

    def run(command, view=None, is_authored=lambda _: False, **variables):
        return analyse(
            command,
            project,
            view or FileView(),
            environment={"HOME": str(home), "PATH": os.defpath} | variables,
            may_fetch=lambda url: "?" not in url.removesuffix("?service=git-upload-pack"),
            is_authored=is_authored,
        )

    return run
