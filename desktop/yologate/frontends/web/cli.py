"""`yologate web`."""

import contextlib

import click

from yologate.frontends.cli.output import show
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.frontends.web.commands import OpenWeb
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


@click.command()
def web() -> None:
    """Print a sign-in address for the web chat. It works once, for two minutes."""
    if not (connection := dial()):
        raise YologateError(tr("The web chat needs the app. Start `yologate`, or `yologate serve`, first."))
    with contextlib.closing(SocketLink(connection)) as link:
        show(link.send(OpenWeb()).result())
