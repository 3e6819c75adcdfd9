"""The Seatbelt backend."""

import asyncio
import subprocess

from yologate.sandbox.backend import CommandJob
from yologate.sandbox.seatbelt.command import BASE_PROFILE, SANDBOX_EXEC, SeatbeltCommand
from yologate.sandbox.snapshot.backend import SnapshotBackend
from yologate.text.translation import tr


class SeatbeltBackend(SnapshotBackend):
    name = "snapshot"
    is_sandboxed = True

    def command(self, job: CommandJob) -> SeatbeltCommand:
        return SeatbeltCommand(job)

    async def problem(self) -> str:
        try:
            await asyncio.to_thread(
                subprocess.run, [SANDBOX_EXEC, "-p", BASE_PROFILE, "/usr/bin/true"], check=True, capture_output=True
            )
        except (OSError, subprocess.CalledProcessError) as error:
            cause = getattr(error, "stderr", b"").decode(errors="replace").strip() or error
            return tr("sandbox-exec does not work here: {cause}. Run Yologate outside any other sandbox.", cause=cause)
        return ""
