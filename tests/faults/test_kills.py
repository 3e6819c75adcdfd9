import subprocess
import sys
from pathlib import Path

from tests.support.backends import on_walled_backends


@on_walled_backends
def test_a_few_kills_lose_nothing_and_repeat_nothing(backend):
    command = [sys.executable, "-m", "tests.bench.kills", "4", "7", "--backends", backend]
    ended = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout[:17]) == (0, "4 kills, 0 faults"), ended.stdout + ended.stderr
