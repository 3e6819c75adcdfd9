import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.undo.trees import write
from yologate.platform.folder_watcher import FolderWatcher
from yologate.workspace.secret_files import TooManyFilesError, secret_files, secrets_below
from yologate.workspace.sensitive_paths import is_secret

names = st.lists(st.sampled_from(["a", "b", ".ssh", "x.key"]), min_size=1, max_size=3).map("/".join)
ACTIONS = {
    "file": lambda path, _: (path.parent.mkdir(parents=True, exist_ok=True), path.touch()),
    "move": os.rename,
    "remove": lambda path, _: shutil.rmtree(path) if path.is_dir() else path.unlink(),
}


@given(st.lists(st.tuples(st.sampled_from(["file", *ACTIONS]), names, names, st.booleans()), max_size=25))
def test_the_answer_is_never_stale(steps):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        secrets_below(root)
        for action, first, second, look in [*steps, ("remove", "absent", "", True)]:
            with contextlib.suppress(OSError):
                ACTIONS[action](root / first, root / second)
            if look:
                assert secrets_below(root) == sorted(p for p in root.rglob("*") if p.is_file() and is_secret(p))


def test_other_names_of_a_secret_count_and_gits_files_do_not(workspace):
    root = workspace.root
    write(root, {"real": "", "a.key": "", ".git/refs/heads/b.key": "", "node_modules/.env": "", ".env.example": ""})
    (root / ".env").symlink_to("real")
    (root / "alias").hardlink_to(root / "a.key")
    assert [path.name for path in secret_files(workspace)] == ["a.key", "alias", "real"]


def test_a_replaced_root_is_searched_afresh(workspace):
    assert secret_files(workspace) == []
    workspace.root.rename(workspace.root.with_name("old"))
    write(workspace.root, {".env": ""})
    assert secret_files(workspace) == [workspace.root / ".env"]


def test_a_search_can_be_limited(tmp_path):
    write(tmp_path, {"a": "", "b": ""})
    with pytest.raises(TooManyFilesError):
        secrets_below(tmp_path, 1)


def test_where_folders_cannot_be_watched_each_search_is_a_walk(workspace, monkeypatch):
    monkeypatch.setattr(FolderWatcher, "restart", FolderWatcher.close)
    assert secret_files(workspace) == []
    write(workspace.root, {"deep/.env": ""})
    assert secret_files(workspace) == [workspace.root / "deep" / ".env"]
