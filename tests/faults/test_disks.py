import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.desktop import require_programs


@pytest.mark.timeout(600)
def test_full_and_read_only_disks(tmp_path):
    require_programs({"unshare": "util-linux", "mount": "mount"})
    apart = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if problem := subprocess.run([*apart, "true"], capture_output=True, text=True).stderr:
        pytest.skip(f"needs a mount namespace: {problem}")
    tests = Path(__file__).with_name("on_small_disks.py")
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/inner"]
    ended = subprocess.run([*apart, sys.executable, "-m", "pytest", *options, tests], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout
