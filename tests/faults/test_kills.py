import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.backends import on_backend, on_walled_backends
from yologate.runtime.thread import RuntimeThread
from yologate.sandbox.overlay.orphan_cleanup import prelude_name


@pytest.mark.timeout(600)
@on_walled_backends
def test_a_few_kills_lose_nothing_and_repeat_nothing(backend):
    command = [sys.executable, "-m", "tests.bench.kills", "4", "7", "--backends", backend]
    ended = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout[:17]) == (0, "4 kills, 0 faults"), ended.stdout + ended.stderr


@on_backend("overlay")
def test_the_next_start_ends_a_sandbox_that_was_cut_off_and_no_other(backend, workspace, tmp_path):
    from yologate.platform.linux.libc import memfd_create

    def waiting(name):
        with open(memfd_create(name), "rb") as prelude:
            return subprocess.Popen([stand_in], stdin=subprocess.PIPE, pass_fds=[prelude.fileno()])

    stand_in = shutil.copy(shutil.which("sh"), tmp_path / "bwrap")
    workspace.new_stage()
    with waiting(prelude_name()) as stray, waiting("yologate-prelude-of-another-folder") as other:
        RuntimeThread().close()
    assert (stray.returncode, other.returncode) == (-signal.SIGKILL, 0)
