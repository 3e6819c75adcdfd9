"""Writing to the terminal, where no text from a model or a file may act as a control sequence."""

import sys
import time
from collections.abc import Iterator

import click
import msgspec

from yologate.frontends.views.request_display import RequestDisplay
from yologate.protocol.effects import Effect
from yologate.text.formatting import one_line, size_text, visible
from yologate.text.translation import tr_count

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()


def show(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False, err: bool = False) -> None:
    click.secho(visible(text), fg=colour, bold=bold or None, dim=dim or None, err=err)


def clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def _details(effect: Effect) -> Iterator[tuple[str, str | None]]:
    if effect.kind != "run":
        target = f"{effect.source} → {effect.target}" if effect.source else effect.target
        yield f"{effect.kind}: {one_line(target)}  {one_line(effect.reason)}".rstrip(), None
    if effect.files:
        count = tr_count(len(effect.files), "{count} file", "{count} files")
        yield f"{count}, {size_text(effect.size)}:", None
        yield from ((f"  {one_line(file)}", "red") for file in effect.files)
    yield from ((f"  {one_line(name)} = {one_line(value)}", None) for name, value in effect.fields)
    yield from ((f"  │ {line}", None) for line in visible(effect.text).splitlines())
    yield from ((f"  {line}", _DIFF_COLOURS.get(line[:1])) for line in visible(effect.diff).splitlines())


def show_request(request: RequestDisplay, err: bool = False) -> None:
    show(f"\n{request.headline}", "yellow" if request.is_routine else "red", bold=True, err=err)
    for number, call in enumerate((it.call for it in request.calls), 1):
        show(f"  {number}. {call.tool}  {one_line(call.summary)}", bold=True, err=err)
        for effect in call.effects:
            for line, colour in _details(effect):
                show(f"     {line}", colour, err=err)
    if undo := request.undo_sentence:
        show(undo, dim=True, err=err)
