"""Finds what on this computer leads to Yologate itself."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from yologate.features.desktop.controls import OwnInterfaces
from yologate.platform.folders import config_folder, data_folder, home_folder


def _is_yologate(command: Sequence[str]) -> bool:
    program, *arguments = [PurePath(word).stem.lower() for word in command[:3]] or [""]
    return program == "yologate" or (program.startswith("python") and "yologate" in arguments)


def find_own_interfaces(ports: Iterable[int]) -> OwnInterfaces:
    """The tray and each `yologate chat` may be processes of their own."""
    import psutil

    processes = set()
    for process in psutil.process_iter(["cmdline"]):
        if process.pid == os.getpid() or _is_yologate(process.info["cmdline"] or ()):
            processes.add(process.pid)
            with contextlib.suppress(psutil.Error):
                processes.update(parent.pid for parent in process.parents())
    folders, home = {config_folder(), data_folder()}, home_folder()
    from_home = [str(it.relative_to(home)) for it in folders if home in it.parents and it.parent != home]
    shortened = [os.path.join("~", it.name) for it in folders if it.parent == home]
    return OwnInterfaces(frozenset(ports), (*map(str, folders), *from_home, *shortened), frozenset(processes - {0}))
