"""Keeps a command from filling the disk or the memory."""

import asyncio
import contextlib
import os
import shutil

from yologate.sandbox.overlay.mount_table import MountTable
from yologate.sandbox.overlay.run import OverlayExecution
from yologate.sandbox.overlay.sandbox_files import SandboxFiles
from yologate.text.formatting import size_text
from yologate.text.translation import tr

# The kernel has no quota or signal for either that an ordinary user can set, so they are measured while it runs.
CHECK_SECONDS = 0.25
RESERVED_DISK_BYTES = 500_000_000
MAX_MEMORY_BYTES = 2_000_000_000


def _memory_used(table: MountTable, inside: SandboxFiles) -> int:
    used = 0
    for folder in ["/dev", *(mount.path for mount in table.mounts.values() if "--tmpfs" in mount.options)]:
        with contextlib.suppress(OSError), inside.opened(folder) as descriptor:
            sizes = os.fstatvfs(descriptor)
            used += (sizes.f_blocks - sizes.f_bfree) * sizes.f_frsize
    return used


async def limit_exceeded(execution: OverlayExecution) -> str:
    """Returns only if a limit is passed, with what to tell the user."""
    plan = execution.plan
    reserve = min(RESERVED_DISK_BYTES, shutil.disk_usage(plan.stage).free // 2)
    while True:
        await asyncio.sleep(CHECK_SECONDS)
        if shutil.disk_usage(plan.stage).free < reserve:
            return tr("The command was stopped because the disk is nearly full. Nothing landed.")
        if (inside := execution.inside) and _memory_used(plan.table, inside) > MAX_MEMORY_BYTES:
            return tr(
                "The command was stopped after writing more than {size} outside the workspace. Nothing landed.",
                size=size_text(MAX_MEMORY_BYTES),
            )
