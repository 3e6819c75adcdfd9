"""What the bundle's program runs. It shares its globals with remember.py."""

import os
import sys


def restore_environment(given: dict[str, str]) -> None:
    """Once for every program that we start. This process has read its library path already."""
    wanted = {name: value for name, value in given.items() if not name.startswith("_PYI_")}
    if sys.platform == "linux":
        wanted.pop("LD_LIBRARY_PATH", None)
        if "LD_LIBRARY_PATH_ORIG" in wanted:
            wanted["LD_LIBRARY_PATH"] = wanted.pop("LD_LIBRARY_PATH_ORIG")
    elif sys.platform == "win32":
        import ctypes

        # Children inherit the folder of SetDllDirectory, but not these.
        os.add_dll_directory(sys._MEIPASS)
        ctypes.windll.kernel32.SetDllDirectoryW(None)
    for name in os.environ.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update(wanted)


def entry_module() -> str:
    if sys.argv[1:2] == ["--helper"]:
        from typing import get_args

        from yologate.platform.own_executable import Helper

        if len(sys.argv) > 2 and sys.argv[2] in get_args(Helper):
            del sys.argv[1]
            return sys.argv.pop(1)
    return "yologate.__main__"


restore_environment(globals().pop("given_environment"))
__import__(entry_module(), fromlist=["main"]).main()
