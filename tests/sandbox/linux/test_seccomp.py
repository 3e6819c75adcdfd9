import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

if sys.platform != "linux":
    pytest.skip("These are Linux's own.", allow_module_level=True)

import fcntl

from yologate.sandbox.in_place.ruleset import landlock_abi, restrict_thread
from yologate.sandbox.linux.filtered_process import FilteredProcess
from yologate.sandbox.linux.seccomp import SeccompRule, compile_filter, refuse
from yologate.sandbox.linux.write_syscalls import WRITE_RULES, named_paths


def watch(command, folder, rules=WRITE_RULES, handle=lambda call: call.proceed(), bind=lambda: None):
    def start(spawn):
        bind()
        return spawn(["sh", "-c", command], cwd=folder)

    watched = FilteredProcess(compile_filter(rules), start, handle)
    watched.finished.result()
    return watched.exit_code.result()


def test_each_write_is_named_by_the_path_that_it_reaches(tmp_path):
    (tmp_path / "real/deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "real/deep")
    (tmp_path / "dangling").symlink_to("real/new")
    seen, root = [], os.open("/", os.O_PATH)

    def handle(call):
        seen.extend((action, os.path.relpath(path, tmp_path)) for action, path in named_paths(call, root))
        call.proceed()

    watch(
        ": > link/../a; : < real/a; : > dangling; rm dangling; mkdir /proc/self/cwd/d; mv d e", tmp_path, handle=handle
    )
    os.close(root)
    assert seen == [
        *(("write", "real/a"), ("write", "real/new"), ("remove", "dangling")),
        *(("make_folder", "d"), ("remove", "d"), ("make", "e")),
    ]


def test_a_call_that_cannot_be_judged_fails(tmp_path):
    assert watch("touch a", tmp_path, handle=lambda call: 1 / 0) == 1
    assert not (tmp_path / "a").exists()


_KILLED_BEFORE_EXEC = """
import os
from yologate.sandbox.linux.seccomp import NOTIFY, SeccompRule, compile_filter
from yologate.sandbox.linux.filtered_process import FilteredProcess

program = compile_filter([SeccompRule("setsid", NOTIFY)])
# As the backends do, it names a group, which rules out vfork.
options = {"start_new_session": True, "group": os.getegid()}
FilteredProcess(program, lambda spawn: spawn(["true"], **options), lambda call: os._exit(9)).finished.result()
"""


def test_a_child_that_has_not_got_to_exec_does_not_outlive_us():
    # The output ends only when every process that holds it has.
    assert subprocess.run([sys.executable, "-c", _KILLED_BEFORE_EXEC], capture_output=True, timeout=60).returncode == 9


def test_the_thread_that_starts_a_command_keeps_no_descriptor_and_drops_no_lock(tmp_path):
    take_lock = [sys.executable, "-c", "import fcntl; fcntl.lockf(open('lock', 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)"]
    reader, writer = os.pipe()
    with open(tmp_path / "lock", "w") as lock, open(reader, "rb") as pipe:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        running = FilteredProcess(compile_filter([]), lambda spawn: spawn(["sleep", "600"]), print)
        process = running.process.result()
        try:
            os.close(writer)
            assert pipe.read() == b""
            assert b"BlockingIOError" in subprocess.run(take_lock, cwd=tmp_path, capture_output=True).stderr
        finally:
            process.kill()
            running.finished.result()


def test_a_filter_binds_only_what_its_thread_starts(tmp_path):
    rules = [SeccompRule(call, refuse(errno.EPERM)) for call in ("mkdir", "mkdirat")]
    assert watch("mkdir a", tmp_path, rules) == 1
    (tmp_path / "a").mkdir()


@pytest.mark.skipif(sys.platform == "linux" and landlock_abi() < 2, reason="This kernel has no Landlock.")
def test_landlock_keeps_writes_to_the_given_folders(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    command = "mkdir d && touch a && mv a d/a && ! touch ../outside"
    assert watch(command, inside, bind=lambda: restrict_thread([inside, Path("/absent")], [Path("/")])) == 0
    assert not (tmp_path / "outside").exists()
    (tmp_path / "outside").touch()
