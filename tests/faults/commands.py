"""Helpers for tests that run commands through the app."""

import shlex
import socket
import sys
import time

from yologate.protocol.events import Ask, Result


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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answered(chat, ask, **more):
    """The result of a call that asks this one question and no other."""
    assert isinstance(ask, Ask), ask
    assert (further := chat.answer(ask, True, **more)) is None, (ask.calls, further.calls)
    return chat.of(Result)[-1]


def quiet(result):
    """The output of a call that succeeds with no question."""
    assert isinstance(result, Result) and result.status == "ok", result
    return result.output
