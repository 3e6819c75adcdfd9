"""The variables that Codex has taken from the user's log-in shell. Its commands get them, and its hooks do not."""

import contextlib
import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path

_EXPORT = re.compile(r"""^(?:declare -x|export) (\w+)=(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s'"$(\\]*))$""", re.M | re.S)


def with_exports(environment: Mapping[str, str], home: Path, session: str) -> dict[str, str]:
    found = dict(environment)
    for file in sorted((home / "shell_snapshots").glob(f"{glob.escape(Path(session).name)}.*sh"))[-1:]:
        with contextlib.suppress(OSError, UnicodeError):
            exports = file.read_text(encoding="utf-8").rpartition("\n# exports")[2]
            for name, double, single, plain in _EXPORT.findall(exports):
                found[name] = re.sub(r'\\([$`"\\])', r"\1", double) or single or plain
            # Codex adds folders of its own, such as the one with its `rg`.
            folders = (it for given in (found, environment) for it in given.get("PATH", "").split(os.pathsep) if it)
            found["PATH"] = os.pathsep.join(dict.fromkeys(folders))
    return found
