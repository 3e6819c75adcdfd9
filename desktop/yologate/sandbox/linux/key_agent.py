"""GnuPG starts its agent when it first signs. Started inside the sandbox, that would need the private keys."""

import contextlib
import os
import subprocess

from yologate.platform.processes import child_environment
from yologate.platform.system_programs import trusted_program
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import CommandJob

_START_SECONDS = 5


def start_key_agent(job: CommandJob, path: str) -> None:
    """Before a connection to this socket, which is then asked about like any other."""
    usual = (f"{job.home}/.gnupg/S.gpg-agent", f"/run/user/{os.getuid()}/gnupg/S.gpg-agent")
    if path in usual and not os.path.exists(path) and (job.home / ".gnupg").is_dir():
        with contextlib.suppress(OSError, subprocess.SubprocessError, YologateError):
            command = [trusted_program("gpgconf", job.workspace), "--launch", "gpg-agent"]
            streams = subprocess.DEVNULL
            environment = child_environment(os.environ)
            subprocess.call(
                command, env=environment, cwd="/", stdin=streams, stdout=streams, stderr=streams, timeout=_START_SECONDS
            )
