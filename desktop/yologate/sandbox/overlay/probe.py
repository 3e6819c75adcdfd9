"""Finds out by a real run whether the overlay backend works on this computer."""

import asyncio
import contextlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

from yologate.platform.folders import config_folder, data_folder, make_private
from yologate.platform.linux.syscall_numbers import IS_KNOWN_PROCESSOR
from yologate.platform.system_programs import trusted_program
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import Backend, CommandJob
from yologate.text.translation import tr
from yologate.undo.files import remove_tree
from yologate.workspace.temporary_files import TemporaryFiles
from yologate.workspace.workspace import Workspace

# Overlays came in 0.11, and before 0.12 the set-up could be led out of the sandbox by a link.
OLDEST_BUBBLEWRAP = (0, 12)
TIMEOUT_SECONDS = 20


def _bubblewrap_problem(workspace: Workspace) -> str:
    try:
        version = subprocess.check_output([trusted_program("bwrap", workspace), "--version"], text=True).strip()
    except (YologateError, OSError, subprocess.CalledProcessError):
        return tr("Bubblewrap is not installed. Install bubblewrap 0.12 or later.")
    if tuple(map(int, re.findall(r"\d+", version))) < OLDEST_BUBBLEWRAP:
        return tr("This computer has {version}, which is too old. Install bubblewrap 0.12 or later.", version=version)
    return ""


def explain(failure: str) -> str:
    """A failure to set up the sandbox, with its remedy."""
    if re.search(r"namespace|uid map|RTM_NEW", failure):
        remedy = tr(
            "Let bubblewrap make user namespaces: on Ubuntu with an AppArmor profile for bwrap, "
            "and in a container with a seccomp profile that allows them."
        )
    elif "overlay" in failure:
        remedy = tr("It needs Linux 5.12 or later, and Yologate's data folder on a local disk that is not an overlay.")
    elif "mount proc" in failure:
        remedy = tr("Start the container with no part of /proc masked.")
    else:
        remedy = tr("It needs Linux 5.12 or later, and has to be allowed to trace the processes that it starts.")
    return f"{failure.rstrip('.')}. {remedy}"


async def _try_out(backend: Backend, workspace: Workspace) -> str:
    root = workspace.root
    (root / "folder").mkdir(parents=True)
    for name in ("file", "folder/file"):
        (root / name).touch()
    environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(root.parent / "home")}
    output: list[bytes] = []
    job = CommandJob(
        "rm file && mv folder moved", workspace, output.append, environment=environment, may_fetch=lambda url: False
    )
    run = await asyncio.wait_for(backend.run(job), TIMEOUT_SECONDS)
    seen = run.changes.after.names(root)
    run.close()
    if seen == {"moved"} and set(os.listdir(root)) == {"file", "folder"}:
        return ""
    said = b"".join(output).decode(errors="replace").strip()
    return explain(tr("A trial on an overlay gave the wrong result: {output}", output=said))


async def find_problem(backend: Backend) -> str:
    if not IS_KNOWN_PROCESSOR:
        return tr("Commands can be rehearsed only on x86-64 and arm64 processors.")
    # Stages will lie on this file system, and not every kind can hold an upper layer. As a stage, it is
    # cleared after a crash.
    folder = Path(tempfile.mkdtemp(dir=make_private(make_private(data_folder()) / "workspaces" / "probe" / "stages")))
    workspace = Workspace(folder / "work", folder / "state", (config_folder(), data_folder()))
    try:
        return await asyncio.to_thread(_bubblewrap_problem, workspace) or await _try_out(backend, workspace)
    except TimeoutError:
        return explain(tr("A trial in the sandbox did not end."))
    except (YologateError, OSError) as error:
        return explain(str(error))
    finally:
        with contextlib.suppress(OSError):
            remove_tree(TemporaryFiles(workspace).folder())
        remove_tree(folder)
