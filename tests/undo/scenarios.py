"""Cases that need mounts, another user or a process to kill: `python -m tests.undo.scenarios NAME FOLDER [WAY]`.

FOLDER/near holds the workspace and the store, and FOLDER/far, a file system of its own, a further root.
"""

import contextlib
import dataclasses
import functools
import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from unittest import mock

from tests.undo.trees import LABEL, fill, land, picture, put, random_changes, texts, write
from yologate.platform import atomic_rename
from yologate.protocol.errors import YologateError
from yologate.undo.files import Copier, remove_tree
from yologate.undo.journal import Journal, recover_all
from yologate.workspace.changes import ChangeSet, Chmod, ConflictError, FileView, Move, Put, Remove
from yologate.workspace.workspace import open_workspace


@contextlib.contextmanager
def fresh(near, far=None):
    folders = [Path(tempfile.mkdtemp(dir=place)) for place in (near, far or near)]
    os.environ["YOLOGATE_HOME"] = str(folders[0] / "data")
    (folders[0] / "work").mkdir()
    yield dataclasses.replace(open_workspace(folders[0] / "work"), further=(folders[1],))
    for folder in folders:
        remove_tree(folder)


def opened(workspace, max_bytes=10**9):
    return contextlib.closing(Journal(workspace, max_bytes, 10**9))


def check_round_trip(chance, workspace):
    """A batch lands as its FileView says, and undo and redo pass through every state again."""
    for root in workspace.roots:
        fill(chance, root)
    with opened(workspace) as journal:
        states = [picture(*workspace.roots)]
        for _ in range(3):
            changes = random_changes(chance, workspace, FileView())
            states.append(picture(*workspace.roots, view=changes.after))
            journal.land(changes, LABEL)
            assert picture(*workspace.roots) == states[-1], changes.changes
        for state in states[-2::-1]:
            assert journal.undo()[0].kept == []
            assert picture(*workspace.roots) == state
        for state in states[1:]:
            journal.redo()
            assert picture(*workspace.roots) == state
        journal.undo(whole_turn=True)
        assert picture(*workspace.roots) == states[0]


def round_trips(near, far, seeds=range(20)):
    for seed in seeds:
        with fresh(near, far) as workspace:
            print("seed", seed)
            check_round_trip(random.Random(seed), workspace)


def killed(action, point):
    """Runs it in a child that gets SIGKILL at its `point`th call that writes. Whether it got that far."""
    writes = {"rename", "replace", "chmod", "unlink", "mkdir", "rmdir", "link", "symlink", "utime", "sendfile"}
    count = itertools.count()

    def watch(frame, event, called):
        in_c = event == "c_return" and called.__name__ in writes
        ours = event == "return" and frame.f_code.co_name in ("_renameat2", "intend", "commit", "drop")
        if (in_c or (ours and called is not False)) and next(count) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    if (child := os.fork()) == 0:
        try:
            action(lambda: sys.setprofile(watch))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def furnish(workspace):
    root, further = workspace.roots
    write(root, {"edit": "old", "gone/file": "gone", "move": "moved", "locked/file": "locked"})
    write(further, {"edit": "far"})
    (root / "locked").chmod(0o555)


def every_kind(workspace):
    root, further = workspace.roots
    return [
        put(workspace, "locked/file", "new"),
        put(workspace, further / "edit", "new far"),
        Remove(root / "gone"),
        put(workspace, "made", {"file": "made"}),
        Move(root / "made/move", root / "move"),
        Chmod(root, 0o750),
    ]


def shape(workspace):
    """A picture that is the same from one fresh workspace to the next."""
    return [{path.relative_to(root): found[:2] for path, found in picture(root).items()} for root in workspace.roots]


def committing(workspace, arm):
    with opened(workspace) as journal:
        changes = every_kind(workspace)
        arm()
        land(journal, *changes)


def undoing(workspace, arm):
    with opened(workspace) as journal:
        arm()
        journal.undo(whole_turn=True)


def recovering(arm):
    arm()
    assert recover_all() == []


def just_land(workspace):
    committing(workspace, lambda: None)


def land_a_turn(workspace):
    with opened(workspace) as journal:
        land(journal, *every_kind(workspace))
        land(journal, put(workspace, "edit", "second"))


def assert_whole(workspace, old, new):
    """It is in one state or the other, its history says which, and nothing is left over."""
    state = shape(workspace)
    assert state in (old, new)
    with opened(workspace) as journal:
        assert shape(workspace) == state
        if state == new:
            journal.undo(whole_turn=True)
        assert shape(workspace) == old
        if journal.steps(1):
            journal.redo(whole_turn=True)
            assert shape(workspace) == new
        journal.max_age_seconds = -1
        journal.has_room(ChangeSet.of([], FileView()))
    assert [*(workspace.state / "stages").glob("*"), *(workspace.state / "journal/held").glob("*")] == []


def kill_everywhere(near, far, prepare, action, finish, then_full=False):
    with fresh(near, far) as workspace:
        furnish(workspace)
        old = shape(workspace)
        finish(workspace)
        new = shape(workspace)
    outcomes = set()
    for point in itertools.count():
        with fresh(near, far) as workspace:
            print("point", point)
            furnish(workspace)
            prepare(workspace)
            was_killed = killed(lambda arm: action(workspace, arm), point)
            outcomes.add("torn" if shape(workspace) not in (old, new) else "whole")
            if then_full:
                leave_free(near, 0)
            assert recover_all() == []
            if then_full:
                (near / "filler").unlink()
            assert_whole(workspace, old, new)
        if not was_killed:
            assert outcomes == {"torn", "whole"}
            return


def kill_commit(near, far):
    kill_everywhere(near, far, lambda _: None, committing, just_land)


def kill_commit_then_fill_the_disk(near, far):
    kill_everywhere(near, far, lambda _: None, committing, just_land, then_full=True)


def kill_undo(near, far):
    kill_everywhere(near, far, land_a_turn, undoing, land_a_turn)


def kill_recovery(near, far):
    """From a commit that has gathered some of its files, and from one that has placed some."""

    def crash_once(workspace, is_there):
        def action(arm):
            def watch(frame, event, called):
                if event == "return" and frame.f_code.co_name == "rename" and is_there(workspace.root):
                    os.kill(os.getpid(), signal.SIGKILL)

            committing(workspace, lambda: sys.setprofile(watch))

        assert killed(action, None)

    for is_there in (lambda root: not (root / "gone").exists(), lambda root: (root / "made").exists()):
        prepare = functools.partial(crash_once, is_there=is_there)
        kill_everywhere(near, far, prepare, lambda _, arm: recovering(arm), just_land)


def edit_after_a_crash(near, far):
    """Whatever the user writes between a crash and the next start is still there afterwards."""
    for point in itertools.count():
        with fresh(near, far) as workspace:
            write(workspace.root, {"a": "old a", "b": "old b"})

            def action(arm):
                with opened(workspace) as journal:
                    changes = [put(workspace, name, f"new {name}") for name in "abc"]
                    arm()
                    land(journal, *changes)

            if not killed(action, point):
                return
            mine = {name: f"my own {name}" for name in "abc"}
            write(workspace.root, mine)
            assert recover_all() == []
            assert texts(workspace.root).items() >= mine.items()


def leave_free(folder, pages):
    with contextlib.suppress(OSError), open(folder / "filler", "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 16))
    os.truncate(folder / "filler", max(0, (folder / "filler").stat().st_size - pages * 4096))


def full_disk(near, far):
    """With a little more room each time, on either disk, until the commit and then the undo of a turn succeed."""
    for disk, undo in itertools.product((near, far), (False, True)):
        for pages in itertools.count(0, 6 if undo else 2):
            with fresh(near, far) as workspace:
                furnish(workspace)
                old = shape(workspace)
                if undo:
                    land_a_turn(workspace)
                with opened(workspace) as journal:
                    changes = ChangeSet.of([] if undo else every_kind(workspace), FileView())
                    before, landed = picture(*workspace.roots), picture(*workspace.roots, view=changes.after)
                    leave_free(disk, pages)
                    try:
                        journal.undo(whole_turn=True) if undo else journal.land(changes, LABEL)
                        failure = ""
                    except YologateError as error:
                        failure = str(error)
                    print(disk, undo, pages, failure)
                    (disk / "filler").unlink()
                    if not failure:
                        assert pages and (shape(workspace) == old if undo else picture(*workspace.roots) == landed)
                        break
                    assert "full" in failure or "No space" in failure
                    assert picture(*workspace.roots) == before
                    journal.undo(whole_turn=True) if undo else journal.land(changes, LABEL)
                    assert shape(workspace) == old if undo else picture(*workspace.roots) == landed


def closed_folders(near, far):
    """The classic slip: `chmod -R 644`."""
    with fresh(near, far) as workspace, opened(workspace) as journal:
        root = workspace.root
        write(root, {"a/b/file": "old"})
        old = picture(root)
        land(journal, put(workspace, "a/b/file", "new"), Chmod(root / "a", 0o644), Chmod(root / "a/b", 0))
        assert (root / "a").stat().st_mode & 0o777 == 0o644
        for _ in range(2):
            journal.undo()
            assert picture(root) == old
            journal.redo()
            assert (root / "a").stat().st_mode & 0o777 == 0o644


def container_image(near, far):
    """Overlayfs, as at a container's root, will not rename a folder that came with the image."""
    write(near, {"image/work/gone/sub/file": "gone", "image/work/gone/top": "top", "image/work/move/file": "moved"})
    write(near, {"root": None})
    os.environ["YOLOGATE_HOME"] = str(near / "root/data")
    for point in itertools.count():
        write(near, {f"upper{point}": None, f"work{point}": None})
        layers = f"lowerdir={near}/image,upperdir={near}/upper{point},workdir={near}/work{point},userxattr"
        assert os.spawnlp(os.P_WAIT, "mount", "mount", "-t", "overlay", "-o", layers, "none", near / "root") == 0
        workspace = open_workspace(near / "root/work")
        root, old = workspace.root, shape(workspace)

        def action(arm, workspace=workspace, root=root):
            with opened(workspace) as journal:
                arm()
                land(journal, Remove(root / "gone"), Move(root / "moved", root / "move"))

        was_killed = killed(action, point)
        assert recover_all() == []
        if shape(workspace) != old or not was_killed:
            assert texts(root) == {"moved/file": "moved"}
            undoing(workspace, lambda: None)
            assert shape(workspace) == old
        assert os.spawnlp(os.P_WAIT, "umount", "umount", near / "root") == 0
        remove_tree(near / f"upper{point}")
        if not was_killed:
            return


def adopt_across_mounts(near, far):
    """A file that a command moved in from another mount, with its original kept on either."""
    for is_kept_near in (True, False):
        with fresh(near, far) as workspace, opened(workspace) as journal:
            root, further = workspace.roots
            kept = (workspace.state if is_kept_near else far) / "kept"
            write(kept, {"bill": "paid"})
            write(root, {"bill": "paid"})
            before = FileView().after([Remove(root / "bill"), Put(further / "bill", kept / "bill")])
            journal.adopt(ChangeSet([Put(root / "bill", root / "bill"), Remove(further / "bill")], before, {}), LABEL)
            remove_tree(kept)
            journal.undo()
            assert (texts(root), texts(further)) == ({}, {"bill": "paid"})
            journal.redo()
            assert (texts(root), texts(further)) == ({"bill": "paid"}, {})


def save_during_an_undo(near, far):
    """Into a folder on another mount that undo has just copied, and is about to remove."""
    with fresh(near, far) as workspace, opened(workspace) as journal:
        root, further = workspace.roots
        land(journal, put(workspace, "here", "made"), put(workspace, further / "d", {"a": "made"}))
        with mock.patch.object(Copier, "flush", lambda _: write(further, {"d/saved": "rows"})):
            try:
                journal.undo()
            except ConflictError:
                assert texts(root) == {"here": "made"}
        assert texts(further) == {"d/a": "made", "d/saved": "rows"}


def second_mount(near, far):
    """One device mounted twice is as far from the store as another device."""
    write(near, {"bound": None})
    assert os.spawnlp(os.P_WAIT, shutil.which("mount"), "mount", "--bind", near / "bound", near / "bound") == 0
    round_trips(near, near / "bound", range(4))


if __name__ == "__main__":
    if sys.argv[3:] == ["portable"]:
        atomic_rename._system_call = lambda: None
    globals()[sys.argv[1]](Path(sys.argv[2], "near"), Path(sys.argv[2], "far"))
