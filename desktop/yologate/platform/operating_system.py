"""The operating system's name, as people know it."""

import platform


def system_name() -> str:
    return platform.system().replace("Darwin", "macOS")
