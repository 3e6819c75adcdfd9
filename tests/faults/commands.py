"""Helpers for tests that run commands through the app."""

import shlex
import sys
import time

from yologate.protocol.events import Ask


def python(script):
    return f"{sys.executable} -Ic {shlex.quote(script)}"


def wait_until(is_so):
    deadline = time.monotonic() + 30
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def allow_all(chat, ask):
    while isinstance(ask, Ask):
        ask = chat.answer(ask, True)
