"""`yologate exec`."""

import os
import secrets
import sys
import threading

import click

from yologate.frontends.cli.options import VIA
from yologate.frontends.cli.output import print_json, show, show_request
from yologate.frontends.views.request_display import display_request
from yologate.platform.terminal import discard_typed_input
from yologate.protocol.commands import Answer, Exec, Executed
from yologate.protocol.events import Ask, Event, Output
from yologate.protocol.link import Link
from yologate.text.formatting import visible
from yologate.text.output_stream import OutputStream
from yologate.text.translation import tr

NOT_RUN = 77


def _ask_in_terminal(link: Link, ask: Ask) -> None:
    show_request(request := display_request(ask), err=True)
    # What was typed before the question appeared is no answer to it.
    discard_typed_input()
    click.echo(f"{request.action}? [y/N] ", nl=False, err=True)
    typed = os.read(sys.stdin.fileno(), 1024).strip().lower()
    link.send(Answer(ask.id, typed in (b"y", b"yes"), via=VIA))


def execute(link: Link, command: str, folders: list[str], yolo: bool, as_json: bool) -> int:
    is_attended = os.isatty(0) and os.isatty(2)
    # A pipe gets the output once, whole, and only of a command that was let through.
    streams = os.isatty(1) and not as_json
    streamed, stream = False, OutputStream()

    def take(event: Event) -> None:
        nonlocal streamed
        if isinstance(event, Ask) and is_attended:
            threading.Thread(target=_ask_in_terminal, args=(link, event), daemon=True).start()
        elif isinstance(event, Output) and streams:
            streamed = True
            click.echo(visible(stream.add(event.text, event.restarts)), nl=False)

    conversation = f"exec-{secrets.token_hex(4)}"
    environment = {name: value for name, value in os.environ.items() if _is_text(name + value)}
    stop = link.watch(take, conversation)
    try:
        done = link.send(Exec(conversation, command, folders[0], yolo, environment, is_attended, folders[1:])).result()
    finally:
        stop()
    if as_json:
        print_json(done)
    elif done.outcome != "ran":
        _explain(done)
    elif not streamed:
        click.echo(visible(done.output) if streams else done.output.encode(), nl=False)
    if done.notice and not as_json:
        show(done.notice, "yellow", err=True)
    return NOT_RUN if done.exit_code is None else done.exit_code


def _is_text(value: str) -> bool:
    return value.encode(errors="replace").decode() == value


def _explain(done: Executed) -> None:
    if done.outcome == "held":
        show(tr("Held, since it needs a yes: {why}", why=done.reason), "yellow", err=True)
    else:
        show(tr("Refused: {why}", why=done.reason), "red", err=True)
