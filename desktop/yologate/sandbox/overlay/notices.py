"""Lines added to a command's output when it met a decoy or a hidden path, with how to get the real one."""

import os
import re
import shlex
from collections.abc import Collection
from pathlib import Path

from yologate.sandbox.overlay.mount_plan import MountPlan
from yologate.sandbox.overlay.readonly_mounts import mentioned_paths
from yologate.text.formatting import one_line
from yologate.text.translation import tr

# These go through files without taking their settings from them.
_FILE_TOOLS = frozenset(
    """
    grep egrep fgrep rg ag ack find fd xargs git diff cmp tar zip gzip cp mv rm ln rsync chmod mkdir touch du file stat
    wc cat head tail sort uniq cut sed awk tr nl tee ls tree md5sum sha1sum sha256sum shasum cksum cloc tokei
    echo printf test [ cd pwd read true false
    """.split()  # noqa: SIM905
)
_MISSING_FILE_ERROR = re.compile(
    r"(?im)^.*(?:no such file|ENOENT|not found|not exist|(?:can ?not|can't|could not|unable to) (?:find|open|read)).*$"
)


def decoy_notices(plan: MountPlan, read: Collection[Path]) -> list[str]:
    """For the secrets that a program may have taken its settings from, with no idea that they were not real."""
    workspace, decoys = plan.job.workspace, plan.masks.decoys
    loaded = [path for path in sorted(read) if workspace.contains(path) and decoys.mark in decoys.contents[path]]
    if not loaded or _FILE_TOOLS.issuperset(plan.job.parsed.programs):
        return []
    return [
        tr(
            "[Yologate gave this command stand-in values for the credentials in {path}. "
            "If it needs the real ones, start the command with `{prefix}`, which asks for them.]",
            path=one_line(workspace.show(path)),
            prefix=f"cat {one_line(shlex.quote(os.path.relpath(path, workspace.root)))} >/dev/null;",
        )
        for path in loaded
    ]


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
