import subprocess
import sys

import pytest

# The finalizer keeps the interpreter's lock over a call that the filter holds, as one in a C library may.
AMID_GARBAGE = """
import ctypes, gc, threading
from yologate.sandbox.linux.seccomp import compile_filter
from yologate.sandbox.linux.filtered_process import FilteredProcess
from yologate.sandbox.linux.write_syscalls import WRITE_RULES

unlink = ctypes.PyDLL(None).unlink

class Garbage:
    def __init__(self):
        self.cycle = self
    def __del__(self):
        unlink(b"")

def start(spawn):
    for _ in range(10_000):
        Garbage()
    return spawn(["true"])

watched = FilteredProcess(compile_filter(WRITE_RULES), start, lambda call: call.proceed())
print(watched.exit_code.result(), watched.finished.result(), gc.isenabled())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It needs seccomp.")
def test_a_finalizer_cannot_stop_the_start_of_a_command():
    assert subprocess.check_output([sys.executable, "-c", AMID_GARBAGE], text=True, timeout=30) == "0 None True\n"
