"""The profile's text and the reading of errors. Only the last test needs macOS."""

import subprocess
import sys

import pytest

from tests.undo.trees import texts, write
from yologate.protocol.effects import Access
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.seatbelt.command import SeatbeltCommand, listening_ports

NETSTAT = """Active Internet connections (including servers)
Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)
tcp4       0      0  127.0.0.1.5432         127.0.0.1.50211        ESTABLISHED
tcp46      0      0  *.8080                 *.*                    LISTEN
tcp6       0      0  ::1.631                *.*                    LISTEN
"""


def command(workspace, **options):
    return SeatbeltCommand(CommandJob("true", workspace, print, environment={}, may_fetch=bool, **options))


def test_nothing_of_linuxs_is_loaded_for_another_system():
    script = (
        "import sys, yologate.sandbox.backend_choice, yologate.sandbox.seatbelt.backend;"
        "sys.exit('yologate.platform.linux.libc' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_listening_ports():
    assert listening_ports(NETSTAT) == {8080, 631}


def test_our_folders_stay_closed_inside_a_folder_that_is_opened(workspace, tmp_path, home):
    write(home, {".aws/credentials": ""})
    profile = command(workspace, allowed=Access(write=(str(tmp_path), f'{home}/a") (allow default'))).profile()
    opened, closed = f'(subpath "{tmp_path}")', f'(deny file-read-data file-write* (subpath "{workspace.ours[0]}")'
    assert (
        profile.index(opened) < profile.index(closed) < profile.index(f'(subpath "{workspace.state}/snapshot-1/cache")')
    )
    assert f'(subpath "{home}/.aws")' in next(line for line in profile.splitlines() if "deny file-read*" in line)
    assert f'(subpath "{home}/a\\") (allow default")' in profile


def test_attempts_are_named_from_errors(workspace, home):
    output = (
        f"bash: {home}/.bashrc: Operation not permitted\n"
        f"PermissionError: [Errno 1] Operation not permitted: '{home}/.aws/credentials'\n"
        "Error: EPERM: operation not permitted, mkdir '../beside'\n"
        "chown: ./inside: Operation not permitted\n"
    )
    assert [(effect.kind, effect.target) for effect in command(workspace).refusals(output, failed=True)] == [
        ("system", f"{workspace.root.parent}/beside"),
        ("system", f"{home}/.bashrc"),
        ("secret", f"{home}/.aws/credentials"),
    ]


@pytest.mark.skipif(sys.platform != "darwin", reason="Seatbelt is macOS's.")
async def test_the_profile_holds(make_shell, home, server):
    write(home, {".aws/credentials": "s3cr3t"})
    outcome = await make_shell(True)(f"echo x > a; echo x > ~/b; cat ~/.aws/credentials; curl -d a=1 {server.url}")
    assert (outcome.changed, texts(home).keys(), server.connections) == (["Put a"], {".aws/credentials"}, 0)
    assert {kind for kind, _ in outcome.blocked} == {"system", "secret", "publish"}
