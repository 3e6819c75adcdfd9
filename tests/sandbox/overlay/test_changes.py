import asyncio
import dataclasses
import os
import shutil
import stat
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.undo.trees import picture, put, texts, write
from yologate.sandbox.backend import NeedsRealFilesError
from yologate.undo.files import remove_tree
from yologate.workspace.changes import Chmod, ConflictError, FileView, Move, Remove

START = {"a": "one\n", "b/a": "two\n", "b/b/c": "three\n", "b/c d": "four\n", "c/a": "five\n", "c/.env": "KEY=s3cr3t\n"}
# It goes on once the test has written to this file.
WAIT = "echo waiting; until [ -s ~/go ]; do sleep 0.01; done"

paths = st.sampled_from(["a", "b", "c", "n", "b/a", "b/b", "b/n", "b/b/c", "'b/c d'", "c/a", "n/a", "é"])
steps = st.builds(
    str.format,
    st.sampled_from(
        [
            *("echo new > {0}", "echo more >> {0}", "rm -rf {0}", "mkdir -p {0}", "mv -T {0} {1}", "ln -sfT {0} {1}"),
            *(
                "ln {0} {1}",
                "chmod 700 {0}",
                "chmod a-w {0}",
                "sed -i s/o/0/ {0} 2>&-",
                "rm -rf {0}; mkdir {0}",
                ": >> {0}",
            ),
            *("test -f {0} && cp -p {0} {1}", "perl -e 'rename shift, shift' {0} {1}", "truncate -s 2 {0}"),
        ]
    ),
    paths,
    paths,
)
scripts = st.lists(steps, min_size=1, max_size=6).map("; ".join)


def looks(root):
    """Names, modes, bytes, link targets, and which names are one file."""
    seen = picture(root)
    first_names = {}
    return {
        str(path.relative_to(root)): (*entry[:2], first_names.setdefault(path.lstat().st_ino, path.relative_to(root)))
        for path, entry in sorted(seen.items())
    }


def reset(*folders):
    for folder in folders:
        folder.mkdir(exist_ok=True)
        for path in folder.iterdir():
            remove_tree(path)
        write(folder, START)
        (folder / "twin").hardlink_to(folder / "a")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(scripts)
def test_what_lands_equals_a_bare_run(shell, root, tmp_path, script):
    reset(root, twin := tmp_path / "twin")
    before = picture(root)
    expected = asyncio.run(shell.bare(script, twin))
    outcome = asyncio.run(shell(script))
    assert picture(root) == before
    assert (outcome.output, outcome.blocked) == (expected, [])
    shell.land(outcome.run)
    assert looks(root) == looks(twin)
    assert not [name for path in root.rglob("*") for name in os.listxattr(path, follow_symlinks=False)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(st.lists(scripts.filter(lambda script: "ln " not in script), min_size=2, max_size=3))
def test_a_batch_is_rehearsed_on_the_calls_before_it(shell, root, tmp_path, batch):
    reset(root, twin := tmp_path / "twin")
    for folder in (root, twin):
        (folder / "twin").unlink()
    view, runs = FileView(), []
    for script in batch:
        outcome = asyncio.run(shell(script, view=view))
        assert outcome.output == asyncio.run(shell.bare(script, twin))
        runs.append(outcome.run)
        view = outcome.run.changes.after
    for run in runs:
        shell.land(run)
    assert looks(root) == looks(twin)


async def test_pending_changes_of_file_tools_are_seen_and_left_alone(shell, workspace, root):
    write(root, START)
    new = put(workspace, "new", "staged\n")
    view = FileView().after([new, Remove(root / "a"), Move(root / "moved", root / "b"), Chmod(root / "c", 0o700)])
    outcome = await shell("cat new moved/b/c; ls; stat -c %a c; echo more >> new", view=view)
    assert outcome.output.split() == ["staged", "three", "c", "moved", "new", "700"]
    assert outcome.changed == ["Put new"]
    assert new.staged.read_text() == "staged\n"
    assert (root / "b/a").stat().st_nlink == 1


async def test_changes_are_as_few_as_can_be(shell, root):
    write(root, START)
    outcome = await shell(": >> a; chmod 644 b/a; mkdir -p n/m; touch n/m/f x; rm x; rm -r b/b; exit 3")
    assert outcome.changed == ["Remove b/b", "Put n"]
    assert outcome.run.exit_code == 3


async def test_git_refreshing_its_index_is_no_change(shell, root):
    write(root, {"a": "one", "d/b": "two"})
    await shell.bare("git init -q && git add -A && git commit -qm start && touch -d 2001-01-01 a")
    assert (await shell("git status && git update-index --refresh && git diff")).changed == []
    assert (await shell("git mv d e")).changed == ["Put .git/index", "Move e"]


async def test_a_repository_can_be_cloned_within_the_workspace(shell, root):
    await shell.bare("git init -q && touch a && git add a && git commit -qm start")
    outcome = await shell("git clone -q . copy && ls copy")
    assert (outcome.output, outcome.changed) == ("a\n", ["Put copy"])


async def test_a_named_pipe_lands(shell, root):
    shell.land((await shell("mkdir d; mkfifo pipe d/pipe")).run)
    assert [(root / name).is_fifo() for name in ("pipe", "d/pipe")] == [True, True]


async def test_closed_folders_and_files_land_with_their_modes(shell, root):
    shell.land((await shell("mkdir -p d/e; echo x > d/e/f; chmod 400 d/e/f; chmod 500 d/e; chmod 0 d")).run)
    assert stat.S_IMODE((root / "d").stat().st_mode) == 0
    (root / "d").chmod(0o700)
    assert [stat.S_IMODE((root / name).stat().st_mode) for name in ("d/e", "d/e/f")] == [0o500, 0o400]


async def test_further_folders_are_rehearsed_too(shell, workspace, tmp_path):
    write(tmp_path, {"more/old": "old"})
    shell.workspace = dataclasses.replace(workspace, further=(tmp_path / "more",))
    outcome = await shell("rm ../more/old")
    assert (outcome.changed, outcome.blocked) == ([f"Remove {tmp_path}/more/old"], [])
    assert texts(tmp_path / "more") == {"old": "old"}


def swap_folder(root):
    (root / "b").rename(root / "was-b")
    (root / "c").rename(root / "b")


@pytest.mark.parametrize(
    ("command", "edit"),
    [
        ("echo mine >> a", lambda root: (root / "a").write_text("theirs")),
        ("echo mine >> a", lambda root: (root / "a").unlink()),
        ("echo mine >> b/a", lambda root: shutil.rmtree(root / "b")),
        ("echo mine >> b/a", swap_folder),
        ("echo mine > n", lambda root: (root / "n").write_text("theirs")),
        ("rm -r b", lambda root: (root / "b/b/n").write_text("theirs")),
    ],
)
async def test_an_edit_made_meanwhile_is_a_conflict(shell, workspace, home, root, command, edit):
    write(root, START)
    write(home, {"go": ""})
    running = await shell.start(f"{command}; {WAIT}")
    edit(root)
    write(home, {"go": "now"})
    with pytest.raises(ConflictError):
        await running
    assert not list((workspace.state / "stages").iterdir())


async def test_an_unrelated_edit_is_none(shell, home, root):
    write(root, START)
    write(home, {"go": ""})
    running = await shell.start(f"mv a moved; mv b/b b/m; {WAIT}")
    write(root, {"theirs": "x", "b/a": "theirs"})
    write(home, {"go": "now"})
    shell.land(await running)
    assert {"moved": "one\n", "theirs": "x", "b/a": "theirs", "b/m/c": "three\n"}.items() <= texts(root).items()


async def test_a_file_of_another_group_cannot_be_held(shell, root):
    groups = [12345] if os.geteuid() == 0 else list(set(os.getgroups()) - {os.getegid()})
    if not groups:
        pytest.skip("This user is in one group only.")
    write(root, START)
    os.chown(root / "b/a", -1, groups[0])
    assert (await shell("cat b/a")).output == "two\n"
    with pytest.raises(NeedsRealFilesError, match="b/a belongs to another"):
        await shell("echo x >> b/a")


SAVES = """python -c "
import os, tempfile
draft = tempfile.NamedTemporaryFile('w', delete=False)
draft.write('saved')
{closing}
try:
    os.replace(draft.name, '{target}')
except OSError as error:
    print(error.strerror)
print(os.path.exists(draft.name))"
"""


@pytest.mark.parametrize(
    ("closing", "target", "output", "changed"),
    [
        ("draft.close()", "new", "False\n", {"new": "saved"}),
        ("draft.close()", "b/a", "False\n", {"b/a": "saved"}),
        ("draft.close()", "b", "Is a directory\nTrue\n", {}),
    ],
)
async def test_a_finished_temporary_file_can_be_renamed_into_place(shell, root, closing, target, output, changed):
    write(root, START)
    outcome = await shell(SAVES.format(closing=closing, target=target))
    shell.land(outcome.run)
    assert (outcome.output, texts(root)) == (output, START | changed)


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("mv a n", ["Move n"]),
        ("mv b n", ["Move n"]),
        ("mv c n", ["Move n"]),
        ("mv a b/a", ["Move b/a"]),
        ("mkdir -p n/m; mv a b n/m", ["Put n", "Move n/m/a", "Move n/m/b"]),
        ("mv a n; echo more >> n", ["Remove a", "Put n"]),
    ],
)
async def test_a_plain_rename_is_a_move(shell, root, tmp_path, command, changed):
    for folder in (root, tmp_path / "twin"):
        write(folder, START)
    await shell.bare(command, tmp_path / "twin")
    outcome = await shell(command)
    assert (outcome.changed, outcome.blocked) == (changed, [])
    shell.land(outcome.run)
    assert looks(root) == looks(tmp_path / "twin")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo x >> log", "open for writing"),
        ("mv large/file moved", "moved only"),
        ("mv large moved", "moved only"),
        ("mv b ~/moved", "moved only"),
        (SAVES.format(closing="", target="b/a").strip(), "moved only"),
        ("echo x >> a", "hard links"),
    ],
)
async def test_what_a_copy_cannot_stand_for_is_given_up_at_once(shell, root, tmp_path, command, reason):
    write(root, START | {"large/file": ""})
    os.truncate(root / "large/file", 9 << 20)
    (tmp_path / "link").hardlink_to(root / "a")
    with (root / "log").open("w") as log, subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log):
        assert (await shell("cat a log; rm a")).changed == ["Remove a"]
        with pytest.raises(NeedsRealFilesError, match=reason):
            await shell(f"{command}; sleep 600")


@pytest.mark.parametrize("name", ["a", "b", "c/.env", "."])
async def test_a_change_to_extended_attributes_alone_is_given_up(shell, root, name):
    write(root, START)
    os.setxattr(root / name, "user.old", b"1")
    assert (await shell(": >> a; : >> c/.env; touch b/n")).changed == ["Put b/n"]
    with pytest.raises(NeedsRealFilesError):
        await shell(f"""python -c 'import os; os.setxattr("{name}", "user.new", b"1")'""")
