"""The entry point. An agent waits for its hook at every call, so that is served before the app is imported."""

import contextlib
import sys

from yologate.frontends.hook import client


def _start_runtime() -> contextlib.AbstractContextManager[object]:
    from yologate.app import App
    from yologate.frontends.cli.startup import connected, prepare

    prepare()
    return connected(App())


def main() -> None:
    if (status := client.run(sys.argv[1:], _start_runtime)) is not None:
        sys.exit(status)
    from yologate.app import App
    from yologate.frontends.cli.main import run

    run(App())


if __name__ == "__main__":
    main()
