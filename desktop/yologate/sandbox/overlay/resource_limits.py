"""Keeps a command from filling the disk or the memory."""

import asyncio
import contextlib
import os
import shutil
import stat
import time
from pathlib import Path

from yologate.protocol.errors import YologateError
from yologate.sandbox.overlay.mount_table import MountKind, MountTable
from yologate.sandbox.overlay.run import OverlayExecution
from yologate.sandbox.overlay.sandbox_files import SandboxFiles
from yologate.text.formatting import size_text
from yologate.text.translation import tr

# The kernel has no quota or signal for either that an ordinary user can set, so they are measured while it runs.
CHECK_SECONDS = 0.25
RESERVED_DISK_BYTES = 500_000_000
MAX_MEMORY_BYTES = 2_000_000_000
SCRATCH_SECONDS = 24 * 3600


class ResourceLimits:
    def __init__(self, stage: Path, execution: OverlayExecution) -> None:
        self._stage, self._execution = stage, execution
        mounts = execution.plan.table.mounts.values()
        self._in_memory = ["/dev", *(mount.path for mount in mounts if mount.kind is MountKind.EMPTY)]

    def _memory_used(self, inside: SandboxFiles) -> int:
        used = 0
        for folder in self._in_memory:
            with contextlib.suppress(OSError), inside.opened(folder) as descriptor:
                sizes = os.fstatvfs(descriptor)
                used += (sizes.f_blocks - sizes.f_bfree) * sizes.f_frsize
        return used

    async def exceeded(self) -> YologateError:
        """Returns only if a limit is passed."""
        reserve = min(RESERVED_DISK_BYTES, shutil.disk_usage(self._stage).free // 2)
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            if shutil.disk_usage(self._stage).free < reserve:
                return YologateError(tr("The command was stopped because the disk is nearly full. Nothing landed."))
            if (inside := self._execution.inside) and self._memory_used(inside) > MAX_MEMORY_BYTES:
                return YologateError(
                    tr(
                        "The command was stopped after writing more than {size} outside the workspace. Nothing landed.",
                        size=size_text(MAX_MEMORY_BYTES),
                    )
                )


def remove_old_temporary_files(scratch: Path, table: MountTable) -> None:
    """Temporary files outlive their command, so that the next one can read them, but not for ever."""
    with contextlib.suppress(OSError):
        for entry in scratch.iterdir():
            # Removing a mount point would take its mount from a command that is still running.
            in_use = any(table.has_mount_below(f"{folder}/{entry.name}") for folder in ("/tmp", "/var/tmp"))
            if entry.lstat().st_ctime < time.time() - SCRATCH_SECONDS and not in_use:
                if stat.S_ISDIR(entry.lstat().st_mode):
                    shutil.rmtree(entry, ignore_errors=True)
                else:
                    entry.unlink()
