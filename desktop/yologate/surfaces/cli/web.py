"""`yologate web`."""

import contextlib

import click

from yologate.host.language import tr
from yologate.protocol.errors import YologateError
from yologate.protocol.web import OpenWeb
from yologate.surfaces.cli.output import show
from yologate.surfaces.control.address import dial
from yologate.surfaces.control.client import SocketLink


@click.command()
def web() -> None:
    """Print a sign-in address for the web chat. It works once, for two minutes."""
    if not (connection := dial()):
        raise YologateError(tr("The web chat needs the app. Start `yologate`, or `yologate serve`, first."))
    with contextlib.closing(SocketLink(connection)) as link:
        show(link.send(OpenWeb()).result())
