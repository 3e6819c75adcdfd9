import subprocess
import sys
import threading
import time
from types import SimpleNamespace

from yologate.platform import file_lock
from yologate.platform.file_lock import try_lock

# The child stands for one that has not reached `exec`. It ends with its input.
KILLED_WHILE_STARTING_A_PROGRAM = """
import os, sys
from yologate.platform.file_lock import try_lock
unlock = try_lock("tray")
if os.fork():
    os.kill(os.getpid(), 9)
sys.stdin.read()
"""


def test_a_living_holder_is_not_waited_for(monkeypatch):
    unlock = try_lock("tray")
    monkeypatch.setattr(file_lock, "time", SimpleNamespace(monotonic=time.monotonic))
    assert try_lock("tray") is None
    unlock()


def test_a_lock_left_to_the_child_of_a_killed_holder_is_waited_for(monkeypatch):
    with subprocess.Popen([sys.executable, "-c", KILLED_WHILE_STARTING_A_PROGRAM], stdin=subprocess.PIPE) as holder:
        assert holder.wait() == -9
        monkeypatch.setattr(file_lock, "REMNANT_SECONDS", 0)
        assert try_lock("tray") is None
        monkeypatch.setattr(file_lock, "REMNANT_SECONDS", 30)
        threading.Timer(0.1, holder.stdin.close).start()
        unlock = try_lock("tray")
    assert unlock
    unlock()
