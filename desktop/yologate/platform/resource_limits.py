"""Limits on the memory and processor time of this process."""

import contextlib
import sys


def limit_this_process(memory_bytes: int, cpu_seconds: int) -> None:
    """It also leaves no core dump. Does nothing on Windows."""
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_DATA: memory_bytes, resource.RLIMIT_CPU: cpu_seconds, resource.RLIMIT_CORE: 0}
        for kind, most in limits.items():
            # A lower limit may be in force already.
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(kind, (most, most))
