"""The options that several commands share."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

VIA = "terminal"

F = TypeVar("F", bound=Callable[..., Any])


def absolute(folder: str | None) -> str | None:
    if folder == "":
        raise click.BadParameter("It is empty.")
    try:
        return folder and os.path.abspath(os.path.expanduser(folder))
    except FileNotFoundError as error:
        raise YologateError(tr("The current folder no longer exists.")) from error


def workspace_option() -> Callable[[F], F]:
    return click.option(
        "--workspace",
        metavar="DIR",
        default=".",
        callback=lambda _context, _option, folder: absolute(folder),
        help="By default, the current folder.",
    )


folders_option = click.option(
    "--workspace",
    "folders",
    metavar="DIR",
    multiple=True,
    callback=lambda _context, _option, folders: list(map(absolute, folders)),
    help="By default, the current folder. Repeat it to work in several; relative paths start in the first.",
)
mode_option = click.option("--mode", type=click.Choice(["safe", "yolo"], case_sensitive=False), default="safe")
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
jsonl_option = click.option("--jsonl", is_flag=True, help="Read one JSON object a line, and answer each.")
