"""`review` and `permissions`: what waits for the user, and what they have allowed from now on."""

import os
import queue
import sys
from collections.abc import Sequence

import click

from yologate.frontends.cli.exec_command import NOT_RUN
from yologate.frontends.cli.options import VIA, json_option, workspace_option
from yologate.frontends.cli.output import clock, print_json, show, show_request, show_result
from yologate.frontends.cli.startup import Application, answer_to, connected
from yologate.frontends.views.request_display import display_request
from yologate.platform.folders import shortened
from yologate.policy.wording import describe_permission
from yologate.protocol import commands, events
from yologate.protocol.commands import ReviewGroup
from yologate.protocol.errors import YologateError
from yologate.protocol.link import Link
from yologate.protocol.records import StandingPermission
from yologate.text.formatting import one_line
from yologate.text.translation import tr


def _as_json(groups: Sequence[ReviewGroup]) -> object:
    listed = sorted((request for group in groups for request in group.requests), key=lambda it: it.parked)
    names = ("id", "conversation", "headline", "kinds", "title", "workspace", "expires", "offers", "calls")
    requests = [
        {name: getattr(it.ask, name) for name in names} | {"parked": it.parked, "needs_redoing": it.needs_redoing}
        for it in listed
    ]
    return {"requests": requests, "done": {group.conversation: group.done for group in groups}}


def _show(groups: Sequence[ReviewGroup]) -> None:
    for group in groups:
        show(f"{one_line(group.title or group.conversation)}  ·  {one_line(group.workspace)}", bold=True)
        for line in group.done:
            show(f"  ✓ {line}", "green")
        for request in group.requests:
            show_request(display_request(request.ask))
            again = f"  ({tr('a yes asks to do this part again')})" if request.needs_redoing else ""
            show(f"{request.ask.id}  {clock(request.parked)}{again}\n", "cyan")
    hint = tr("Answer with `yologate review allow ID…` or `yologate review refuse ID…`.")
    show(hint if groups else tr("Nothing is parked."), dim=bool(groups))


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def review(context: click.Context, as_json: bool) -> None:
    """The parked requests, and what their tasks got done."""
    if context.invoked_subcommand is None:
        groups = answer_to(commands.Review(), context.obj)
        print_json(_as_json(groups)) if as_json else _show(groups)


def _named(link: Link, names: Sequence[str]) -> list[events.Ask]:
    asks, named = [it.ask for group in link.send(commands.Review()).result() for it in group.requests], []
    for name in names:
        if len(found := [ask for ask in asks if len(name) > 4 and ask.id.startswith(name.lower())]) != 1:
            raise YologateError(tr("{name} does not name one parked request. /review lists them.", name=name))
        named += found
    return named


def _follow(link: Link, arrived: "queue.SimpleQueue[events.Event]", busy: set[str]) -> bool:
    """Shows the work until it has ended. Nobody answers here, so a question is parked. True if all went through."""
    is_whole = True
    while busy:
        match event := arrived.get():
            case events.Ask(can_park=True):
                link.send(commands.Answer(event.id, False, via=VIA, later=True))
            case events.Parked():
                show(tr("Parked as {id}: {headline}", id=event.id, headline=event.headline), "yellow")
                is_whole = False
            case events.Result():
                show_result(event)
                is_whole &= event.status == "ok"
            case events.Reply(text=text) | events.Notice(text=text) | events.Error(message=text):
                show(text, "red" if isinstance(event, events.Error) else None)
            case events.Idle():
                busy.discard(event.conversation)
            case events.Reset() | events.Closing():
                raise YologateError(tr("The Yologate that ran this turn has ended."))
    return is_whole


@review.command()
@click.argument("ids", nargs=-1, required=True)
@click.pass_obj
def allow(app: Application, ids: tuple[str, ...]) -> None:
    """Run these, oldest first, and let their tasks go on. Exits with 77 unless every call went through."""
    arrived: queue.SimpleQueue[events.Event] = queue.SimpleQueue()
    with connected(app) as link:
        asks = _named(link, ids)
        for conversation in {ask.conversation for ask in asks}:
            link.watch(arrived.put, conversation)
        allowed = link.send(commands.AnswerParked([ask.id for ask in asks], True, VIA)).result()
        is_whole = _follow(link, arrived, {ask.conversation for ask in asks if ask.id in allowed})
    sys.exit(0 if is_whole and all(ask.id in allowed for ask in asks) else NOT_RUN)


@review.command()
@click.argument("ids", nargs=-1, required=True)
@click.pass_obj
def refuse(app: Application, ids: tuple[str, ...]) -> None:
    """Take these off the list."""
    with connected(app) as link:
        asks = {ask.id: ask for ask in _named(link, ids)}
        for id in link.send(commands.AnswerParked(list(asks), False, VIA)).result():
            show(f"{tr('Refused')}: {asks[id].headline}")


def _name(standing: StandingPermission) -> str:
    return standing.permission.target or standing.permission.kind


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def permissions(context: click.Context, as_json: bool) -> None:
    """The standing permissions of each project."""
    if context.invoked_subcommand is not None:
        return
    listed = answer_to(commands.ListPermissions(), context.obj)
    if as_json:
        print_json({"permissions": listed})
        return
    for project in dict.fromkeys(it.project for it in listed):
        show(one_line(shortened(project)), bold=True)
        for it in (it for it in listed if it.project == project):
            show(f"  {one_line(_name(it))}  {describe_permission(it.permission, project)}")
    hint = tr("Take one back with `yologate permissions revoke NAME` in its project.")
    show(hint if listed else tr("There are no standing permissions."), dim=bool(listed))


@permissions.command()
@workspace_option()
@click.argument("name")
@click.pass_obj
def revoke(app: Application, workspace: str, name: str) -> None:
    """Take one back: scratch, or the address or path that the list gives."""
    project, path = os.path.realpath(workspace), os.path.realpath(os.path.join(workspace, os.path.expanduser(name)))
    with connected(app) as link:
        listed = link.send(commands.ListPermissions()).result()
        if not (found := [it for it in listed if it.project == project and _name(it) in (name, path)]):
            raise YologateError(tr("{project} has no standing permission {name}.", project=project, name=name))
        for it in found:
            link.send(commands.RevokePermission(project, it.permission, VIA)).result()
            what = describe_permission(it.permission, project)
            show(tr("Taken back in {project}: {what}", project=shortened(project), what=what))
