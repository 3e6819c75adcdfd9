"""Lines added to a command's output when it met a hidden path, with how to get the real one."""

import os
import re
import shlex
from pathlib import Path

from yologate.sandbox.overlay.mount_plan import MountPlan
from yologate.sandbox.overlay.readonly_mounts import mentioned_paths
from yologate.text.formatting import one_line
from yologate.text.translation import tr

_MISSING_FILE_ERROR = re.compile(
    r"(?im)^.*(?:no such file|ENOENT|not found|not exist|(?:can ?not|can't|could not|unable to) (?:find|open|read)).*$"
)


def hidden_path_notices(plan: MountPlan, last_output: bytes) -> list[str]:
    """For a command that failed for want of a path that is really there."""
    workspace, table = plan.job.workspace, plan.table
    errors = "\n".join(_MISSING_FILE_ERROR.findall(os.fsdecode(last_output).replace("\0", "")))
    for mentioned in mentioned_paths(errors, workspace.root, plan.home):
        path = Path(os.path.realpath(mentioned))
        was_there = table.shows(path) or table.has_mount_below(str(path)) or path in plan.injected
        if not was_there and not workspace.is_ours(path) and (os.path.isfile(path) or os.path.isdir(path)):
            notice = tr(
                "[{path} is outside the workspace, where a command sees only the paths that it names. "
                "To read it, start the command with `{prefix}`.]",
                path=one_line(str(path)),
                prefix=f"test -e {one_line(shlex.quote(str(path)))};",
            )
            return [notice]
    return []
