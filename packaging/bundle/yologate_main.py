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


restore_environment(globals().pop("given_environment"))
match sys.argv[1:3]:
    case ["--helper", "yologate.models.local.engine_process"]:
        del sys.argv[1:3]
        from yologate.models.local.engine_process import main
    case ["--helper", "yologate.features.documents.worker"]:
        del sys.argv[1:3]
        from yologate.features.documents.worker import main
    case ["--helper", "yologate.sandbox.in_place.database_rows"]:
        del sys.argv[1:3]
        from yologate.sandbox.in_place.database_rows import main
    case _:
        from yologate.__main__ import main
main()
