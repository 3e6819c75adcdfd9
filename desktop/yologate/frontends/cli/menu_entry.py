"""`yologate menu-entry`."""

import sys

import click

from yologate.frontends.cli.output import show
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


@click.command("menu-entry")
@click.option("--remove", is_flag=True, help="Take it out again.")
def menu_entry(remove: bool) -> None:
    """Put Yologate in the applications menu of a Linux desktop."""
    from yologate.platform.desktop_entry import show_in_menu

    if sys.platform in ("win32", "darwin"):
        raise YologateError(tr("This is for Linux desktops. On macOS and Windows, the bundle has its own entry."))
    entry = show_in_menu(not remove)
    if remove:
        show(tr("The menu entry is removed: {path}", path=entry))
    else:
        show(tr("Yologate is in the applications menu: {path}", path=entry))
