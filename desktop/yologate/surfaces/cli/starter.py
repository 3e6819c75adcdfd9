"""What the command line needs from the app above it."""

import contextlib
from collections.abc import Iterator
from typing import Protocol

from yologate.protocol.link import Link
from yologate.protocol.records import Check
from yologate.protocol.settings import Settings


class Line(Link, Protocol):
    @property
    def is_host(self) -> bool: ...

    def reside(self) -> None: ...

    def close(self, linger: bool = False) -> None: ...


class Starter(Protocol):
    def connect(self) -> Line:
        """To the running app, or to a runtime in this process if there is none."""

    def store_all_safe(self) -> None: ...

    def run_tray(self, demo: bool = False, hidden: bool = False) -> int: ...

    def desktop_checks(self, settings: Settings, app_running: bool) -> list[Check]: ...


@contextlib.contextmanager
def connected(app: Starter) -> Iterator[Line]:
    line = app.connect()
    try:
        yield line
    except BaseException:
        line.close()
        raise
    line.close(linger=True)
