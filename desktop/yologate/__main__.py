"""The entry point: picks a command and hands it a way to start the app."""

from yologate.app import App
from yologate.surfaces.cli.main import run


def main() -> None:
    run(App())


if __name__ == "__main__":
    main()
