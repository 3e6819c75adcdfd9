"""`yologate schedule`."""

import time

import click

from yologate.features.schedules import commands
from yologate.frontends.cli.options import VIA, json_option, mode_option, workspace_option
from yologate.frontends.cli.output import print_json, show
from yologate.frontends.cli.startup import Application, connected
from yologate.protocol.commands import Command, SetMode
from yologate.text.formatting import one_line
from yologate.text.translation import tr


def _show(schedule: commands.Schedule) -> None:
    conversation = schedule.conversation
    coming = time.strftime("%a %Y-%m-%d %H:%M", time.localtime(schedule.next_run)) if schedule.next_run else ""
    state = tr("Paused") if schedule.paused else tr("Next: {time}", time=coming) if coming else tr("No more runs")
    mode = tr("Yolo") if conversation.yolo else tr("Safe")
    show(f"{conversation.id}  {one_line(conversation.title)}", bold=True)
    show(f"  {one_line(schedule.when)} · {state} · {mode}")


def _send(app: Application, command: Command[None]) -> None:
    with connected(app) as link:
        link.send(command).result()


@click.group()
def schedule() -> None:
    """Tasks that run at set times, while the tray app or `serve` runs."""


@schedule.command("list")
@json_option
@click.pass_obj
def list_(app: Application, as_json: bool) -> None:
    """Every schedule, and its next run."""
    with connected(app) as link:
        found = link.send(commands.ListSchedules()).result()
    if as_json:
        print_json({"schedules": found})
    elif not found:
        show(tr("There are no schedules."))
    for each in () if as_json else found:
        _show(each)


@schedule.command()
@mode_option
@workspace_option()
@click.option("--title", default="")
@click.option("--zone", default="", help="As in Asia/Seoul. By default, this computer's.")
@click.argument("when")
@click.argument("task")
@click.pass_obj
def add(app: Application, mode: str, workspace: str, title: str, zone: str, when: str, task: str) -> None:
    """WHEN is plain words, such as "every Friday at 17:00", or cron."""
    with connected(app) as link:
        id = link.send(commands.SaveSchedule(task, when, title, zone, workspace)).result().conversation.id
        if mode == "yolo":
            link.send(SetMode(id, True, via=VIA)).result()
        _show(next(it for it in link.send(commands.ListSchedules()).result() if it.conversation.id == id))


@schedule.command()
@click.argument("id")
@click.pass_obj
def pause(app: Application, id: str) -> None:
    """Make no runs until it is resumed."""
    _send(app, commands.PauseSchedule(id, True))


@schedule.command()
@click.argument("id")
@click.pass_obj
def resume(app: Application, id: str) -> None:
    """Go on from its next time."""
    _send(app, commands.PauseSchedule(id, False))


@schedule.command()
@click.argument("id")
@click.pass_obj
def remove(app: Application, id: str) -> None:
    """Remove it. Its conversation stays."""
    _send(app, commands.RemoveSchedule(id, VIA))
