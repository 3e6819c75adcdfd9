import queue
import threading
from types import SimpleNamespace

import pytest

from yologate.platform.hotkey.hotkey import Hotkey


@pytest.fixture
def take(desktop):
    """Takes a hotkey. What it hears comes through queues, so Qt's loop stands still while a test waits."""
    hotkeys = []

    def take(text, pressed=None):
        presses, states = queue.Queue(), queue.Queue()
        hotkey = Hotkey(pressed or (lambda: presses.put(threading.current_thread())), states.put)
        hotkeys.append(hotkey)
        hotkey.take(text)
        return SimpleNamespace(
            hotkey=hotkey, presses=presses, press=lambda: presses.get(timeout=20), state=lambda: states.get(timeout=20)
        )

    yield take
    for hotkey in hotkeys:
        hotkey.release()
