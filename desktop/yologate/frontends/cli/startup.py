"""What the command line needs from the app above it, and how every command begins and ends."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from typing import NoReturn, Protocol

from yologate.config.settings_file import load_settings
from yologate.frontends.cli.output import show
from yologate.protocol.commands import Command, R
from yologate.protocol.errors import YologateError
from yologate.protocol.link import Link
from yologate.protocol.records import Check, Conversation
from yologate.protocol.settings import Settings
from yologate.text.translation import choose_language


class AppLink(Link, Protocol):
    @property
    def is_host(self) -> bool: ...

    def reside(self) -> None: ...

    def close(self, linger: bool = False) -> list[str]: ...


class Application(Protocol):
    def connect(self) -> AppLink:
        """To the running app, or to a runtime in this process if there is none."""

    def go_safe(self, via: str) -> None: ...

    def stored_conversations(self) -> list[Conversation]: ...

    def run_tray(self, demo: bool = False, hidden: bool = False) -> int: ...

    def desktop_checks(self, settings: Settings, app_running: bool) -> list[Check]: ...


@contextlib.contextmanager
def connected(app: Application, linger: bool = True) -> Iterator[AppLink]:
    link = app.connect()
    try:
        yield link
    except BaseException:
        linger = False
        raise
    finally:
        for text in link.close(linger):
            # The terminal may have gone.
            with contextlib.suppress(OSError):
                show(text, "yellow", err=True)


def answer_to(command: Command[R], app: Application) -> R:
    with connected(app) as link:
        return link.send(command).result()


def _exit_on_signal(number: int, _frame: object) -> NoReturn:
    sys.exit(128 + number)


def prepare() -> None:
    # So that the commands that we started end with us.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), _exit_on_signal)
    with contextlib.suppress(YologateError):
        choose_language(load_settings().language)
