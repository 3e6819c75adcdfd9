"""`yologate import`."""

import sys

import click

from yologate.features.cligate.commands import ImportCligate
from yologate.frontends.cli.options import absolute, json_option
from yologate.frontends.cli.output import print_json, show
from yologate.frontends.cli.startup import Application, connected
from yologate.text.translation import tr


@click.group("import")
def import_() -> None:
    """Bring conversations over from another program."""


@import_.command()
@click.option(
    "--from",
    "folder",
    metavar="DIR",
    envvar="CLIGATE_CONFIG_DIR",
    default="~/.cligate",
    help="CliGate's data folder. By default, $CLIGATE_CONFIG_DIR or ~/.cligate.",
)
@click.option("--workspace", metavar="DIR", help="For the new conversations. By default, ~/Yologate.")
@json_option
@click.pass_obj
def cligate(app: Application, folder: str, workspace: str | None, as_json: bool) -> None:
    """Import CliGate's conversations, all in safe mode. A second run adds only what is new."""
    with connected(app) as link:
        done = link.send(ImportCligate(absolute(folder) or folder, absolute(workspace))).result()
    if as_json:
        print_json(done)
    else:
        for problem in done.problems:
            show(problem, "yellow", err=True)
        show(
            tr(
                "New conversations: {conversations}, all in safe mode. New messages: {messages}.",
                conversations=f"{done.conversations:,}",
                messages=f"{done.messages:,}",
            )
        )
        if done.known:
            show(tr("Conversations imported before: {count}.", count=f"{done.known:,}"))
    sys.exit(0 if done.complete else 1)
