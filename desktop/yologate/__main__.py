"""The entry point: picks a command and hands it a way to start the app."""

from __future__ import annotations

import gc
import os
import sys

from yologate.frontends.hook import client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager


def _hosting() -> AbstractContextManager[object]:
    from yologate.app import App
    from yologate.frontends.cli.startup import connected, prepare

    prepare()
    return connected(App())


def collect_less_often() -> None:
    """At its own pace, Python would spend a tenth of a start on looking through what is being imported."""
    gc.set_threshold(10_000, 2)


def main() -> None:
    # Before anything heavy is imported.
    if (status := client.run(sys.argv[1:], _hosting)) is not None:
        # All is written and closed, and taking the interpreter down would add a fifth to the agent's wait.
        os._exit(status)
    collect_less_often()
    from yologate.app import App
    from yologate.frontends.cli.startup import errors_shown, prepare

    prepare()
    with errors_shown():
        # The tray runs all day, and has no use for the commands or their parser.
        if sys.argv[1:] in ([], ["--hidden"]):
            sys.exit(App().run_tray(hidden=bool(sys.argv[1:])))
        from yologate.frontends.cli.main import run

        try:
            run(App())
        finally:
            # Or leaving would look through all that was imported, twice.
            gc.freeze()


if __name__ == "__main__":
    main()
