"""Real kills, full disks and second file systems, in a user and mount namespace."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux namespaces")

MOUNT = (
    'for name in near far; do mkdir "$0/$name" && mount -t tmpfs -o size=4m none "$0/$name" || exit; done; exec "$@"'
)
USERS = {"root": [], "user": ["unshare", "--user", "--map-user=1000", "--map-group=1000"]}


@pytest.mark.parametrize(
    ("scenario", "user", "way"),
    [
        ("round_trips", "root", "portable"),
        ("round_trips", "user", "renameat2"),
        ("kill_commit_then_fill_the_disk", "root", "renameat2"),
        ("kill_commit", "user", "portable"),
        ("kill_recovery", "user", "portable"),
        ("kill_undo", "user", "renameat2"),
        ("edit_after_a_crash", "user", "renameat2"),
        ("edit_after_a_crash", "root", "portable"),
        ("full_disk", "user", "renameat2"),
        ("closed_folders", "user", "renameat2"),
        ("container_image", "root", "renameat2"),
        ("adopt_across_mounts", "user", "renameat2"),
        ("save_during_an_undo", "user", "renameat2"),
        ("second_mount", "root", "renameat2"),
    ],
)
def test_scenario(tmp_path, scenario, user, way):
    namespace = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, tmp_path]
    python = [sys.executable, "-m", "tests.undo.scenarios", scenario, tmp_path, way]
    ended = subprocess.run([*namespace, *USERS[user], *python], cwd=Path(__file__).parents[2], capture_output=True)
    assert ended.returncode == 0, (ended.stdout[-300:] + ended.stderr).decode(errors="replace")
