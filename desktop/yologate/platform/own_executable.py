"""The command lines that start Yologate and its helper processes, from a Python installation or a bundle."""

import functools
import os
import sys
import sysconfig
from pathlib import Path


def is_bundle() -> bool:
    return getattr(sys, "frozen", False)


@functools.cache
def program() -> tuple[str, ...]:
    """By its whole path, so that nothing in a workspace or on a PATH can take its place."""
    if is_bundle():
        return (Path(sys.executable).as_posix(),)
    name = "yologate.exe" if sys.platform == "win32" else "yologate"
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        if (script := Path(sysconfig.get_path("scripts", scheme), name)).is_file():
            return (script.as_posix(),)
    return _module_command("yologate")


def windowed_program() -> tuple[str, ...]:
    """On Windows, a way to start that leaves no console open. The bundle hides its own."""
    return program() if is_bundle() else _module_command("yologate", Path(sys.executable).with_name("pythonw.exe"))


def helper_command(module: str) -> tuple[str, ...]:
    """Runs a module in a process of its own. For a bundle, packaging/bundle/yologate_main.py must list it."""
    return (sys.executable, "--helper", module) if is_bundle() else _module_command(module)


def _module_command(module: str, python: Path | None = None) -> tuple[str, ...]:
    # -P: the current folder may be a workspace, whose files must not be imported.
    return (python or Path(sys.executable)).as_posix(), "-P", "-m", module


def bundle_paths() -> tuple[Path, ...]:
    """The program and the folder that it loads its code from, if this is a bundle."""
    if not is_bundle():
        return ()
    executable = Path(os.path.realpath(sys.executable))
    is_app = executable.parent.match("*.app/Contents/MacOS")
    return (executable.parents[2],) if is_app else (executable, executable.with_name("_internal"))
