"""Yologate's entry in the applications menu of a Linux desktop."""

import contextlib
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from yologate.platform.atomic_write import explaining_write_errors, replace_file
from yologate.platform.folders import RESOURCES, data_folder
from yologate.platform.own_executable import program
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

FILE_NAME = "yologate.desktop"

_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def folder_variables() -> dict[str, str]:
    """A desktop starts us without the terminal's variables, and we would then open other data."""
    return {"YOLOGATE_HOME": str(data_folder())} if os.environ.get("YOLOGATE_HOME") else {}


def _value(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[\w/.=+-]+", word) else '"' + re.sub(r'(["`$\\])', r"\\\1", word) + '"'


def exec_value(words: Sequence[str]) -> str:
    # The format allows no = in a program's name, and GLib looks for one that has a % without unescaping it.
    if set(words[0]) & {"=", "%"}:
        words = ["sh", "-c", 'exec "$0" "$@"', *words]
    if variables := folder_variables():
        words = ["env", *(f"{name}={value}" for name, value in variables.items()), *words]
    return _value(" ".join(map(_quoted, words)).replace("%", "%%"))


def entry_text(*arguments: str) -> str:
    """The entry for this installation. A desktop passes over it once the program that TryExec names is gone."""
    text = (RESOURCES / FILE_NAME).read_text(encoding="utf-8")
    text = re.sub(r"(?m)(?<=^TryExec=).*", lambda _: _value(program()[0]), text)
    return re.sub(
        r"(?m)(?<=^Exec=)yologate(.*)", lambda it: exec_value([*program(), *(it[1].split() or arguments)]), text
    )


def write_or_remove(path: Path, content: bytes | None) -> None:
    """None removes it. A link in its place, as a desktop's own settings may make, is replaced and not followed."""
    with explaining_write_errors(path):
        if content is None:
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)


def require_applications_menu() -> None:
    if sys.platform in ("win32", "darwin"):
        raise YologateError(tr("This is for Linux desktops. On macOS and Windows, the bundle has its own entry."))


def show_in_menu(is_shown: bool) -> Path:
    shared = platformdirs.user_data_path()
    entry, icons = shared / "applications" / FILE_NAME, shared / "icons" / "hicolor"
    write_or_remove(
        icons / "scalable" / "apps" / "yologate.svg",
        (RESOURCES / "icons" / "app.svg").read_bytes() if is_shown else None,
    )
    # A desktop reads a theme again only when its top folder has changed.
    with contextlib.suppress(OSError):
        os.utime(icons)
    with explaining_write_errors(entry):
        write_or_remove(entry, entry_text().encode() if is_shown else None)
    return entry
