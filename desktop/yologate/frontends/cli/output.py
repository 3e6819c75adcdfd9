"""Writing to the terminal, where no text from a model or a file may act as a control sequence."""

import sys
import time

import click
import msgspec

from yologate.frontends.views.request_display import RequestDisplay
from yologate.policy.wording import result_word
from yologate.protocol.events import Result
from yologate.text.formatting import one_line, visible

_COLOURS = {"added": "green", "removed": "red", "muted": "cyan"}


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()


def show(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False, err: bool = False) -> None:
    click.secho(visible(text), fg=colour, bold=bold or None, dim=dim or None, err=err)


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def show_result(result: Result) -> None:
    colour = "green" if result.status == "ok" else "yellow" if result.parked else "red"
    show(f"[{result_word(result)}] {result.tool}  {one_line(result.summary, 100)}", colour)


def show_request(request: RequestDisplay, err: bool = False) -> None:
    show(f"\n{request.headline}", "yellow" if request.is_routine else "red", bold=True, err=err)
    for number, display in enumerate(request.calls, 1):
        show(f"  {number}. {display.call.tool}  {one_line(display.call.summary)}", bold=True, err=err)
        for group in display.groups:
            if group.needs_heading:
                show(f"     {group.heading}", None if group.is_routine else "red", err=err)
            for line in group.lines():
                show(f"     │ {line.text}", _COLOURS.get(line.look), err=err)
    if undo := request.undo_sentence:
        show(undo, dim=True, err=err)
