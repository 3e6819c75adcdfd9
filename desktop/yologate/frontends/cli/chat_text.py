"""`chat` for a person."""

import os
from typing import Any

import click

from yologate.frontends.cli.options import VIA
from yologate.frontends.cli.output import show, show_request, show_result
from yologate.frontends.views.request_display import display_request
from yologate.frontends.views.turn_text import PLAN_TOOL, plan_heading, step_line, with_retry_hint
from yologate.frontends.views.usage_text import context_text, spent_text
from yologate.platform.terminal import mark_typed_so_far
from yologate.policy.wording import answer_words, describe_permission
from yologate.protocol import events
from yologate.protocol.commands import Command, Say
from yologate.protocol.effects import permissions_of
from yologate.protocol.records import Conversation, PlanStep
from yologate.text.formatting import visible
from yologate.text.output_stream import OutputStream
from yologate.text.translation import tr

SHOWN_LINES = 20


class TextChatFormat:
    def __init__(self) -> None:
        self.joins_pastes = os.isatty(0)
        self.takes_turns = not self.joins_pastes
        self._yolo = self._is_mid_line = self._is_streaming = self._is_at_prompt = False
        self._streamed_calls: dict[str, OutputStream] = {}
        self._shown: list[str] = []
        self._is_thinking = False
        self._wait = ""
        self._plan: list[PlanStep] = []
        self._usage: events.Usage | None = None

    def begin(self, conversation: Conversation) -> None:
        text = tr(
            "Conversation {id} in {folder}. /help lists the commands.",
            id=conversation.id,
            folder=", ".join([conversation.workspace, *conversation.folders]),
        )
        show(text, dim=True)
        self._prompt()

    def read(self, line: bytes, conversation: str) -> Command[Any] | None:
        self._is_at_prompt = False
        text = line.decode("utf-8-sig", errors="replace").strip()
        return Say(conversation, text, VIA, shown=self._shown)

    def _prompt(self) -> None:
        if not self.takes_turns and not self._is_at_prompt:
            self._end_line()
            click.secho("yolo> " if self._yolo else "safe> ", fg="yellow" if self._yolo else "green", nl=False)
            self._is_at_prompt = True

    def _stream(self, text: str, dim: bool = False) -> None:
        if self._is_at_prompt:
            self._end_line()
        click.echo(click.style(visible(text), dim=True) if dim else visible(text), nl=False)
        self._is_mid_line = not text.endswith("\n")

    def _end_line(self) -> None:
        if self._is_mid_line or self._is_at_prompt:
            click.echo()
        self._is_mid_line = self._is_at_prompt = False

    def _line(self, text: str, colour: str | None = None, dim: bool = False) -> None:
        self._end_line()
        show(text, colour, dim=dim)

    def draw(self, event: events.Event) -> None:
        was_at_prompt = self._is_at_prompt
        self._draw(event)
        # News from another front end, such as a change of mode, has no Idle after it.
        if was_at_prompt and isinstance(event, events.Reply | events.Notice | events.Error):
            self._prompt()

    def _draw(self, event: events.Event) -> None:
        match event:
            case events.Mode():
                self._yolo = event.yolo
            case events.Said() if event.via != VIA or self.takes_turns:
                self._line(f"> {event.text}", dim=True)
            case events.Recap():
                self._line(f"— Yologate: {event.text}", "cyan", dim=not event.changed)
            case events.Reply():
                self._reply(event)
            case events.Notice():
                self._line(event.text, dim=True)
            case events.Error():
                self._line(with_retry_hint(event.message) if event.retry else event.message, "red")
            case events.Result(status="ok") if event.tool == PLAN_TOOL:
                pass
            case events.Output() | events.Result():
                self._call(event)
            case events.Ask():
                self._request(event)
            case events.Answered(outcome="approved" | "denied") if event.via != VIA:
                self._line(answer_words(event), dim=True)
            case events.Parked():
                text = tr(
                    "Parked: {headline}. “yes {id}” allows it, and /review lists all.",
                    id=event.id,
                    headline=event.headline,
                )
                self._line(text, "yellow")
            case events.Idle():
                self._end_turn()
                self._prompt()
            case _:
                self._progress(event)

    def _progress(self, event: events.Event) -> None:
        match event:
            case events.Delta():
                self._is_streaming = True
                self._stream(event.text)
            case events.Thinking() | events.Reasoning():
                if not self._is_thinking and not self._is_streaming:
                    self._line(tr("Thinking…"), dim=True)
                self._is_thinking = isinstance(event, events.Thinking)
            case events.Waiting():
                self._waiting(event)
            case events.Usage():
                self._usage = event
            case events.Planned():
                self._planned(event.steps)

    def _end_turn(self) -> None:
        if self._usage and (figures := " · ".join(filter(None, [context_text(self._usage), spent_text(self._usage)]))):
            self._line(figures, dim=True)
        self._shown, self._plan, self._wait, self._usage = [], [], "", None
        self._is_thinking = self._is_streaming = False

    def _waiting(self, event: events.Waiting) -> None:
        if event.text and event.text != self._wait:
            self._line(event.text, "yellow")
        self._wait = event.text
        if event.restarts:
            if self._is_streaming:
                self._line(tr("The reply above broke off, and starts again."), dim=True)
            self._is_thinking = self._is_streaming = False

    def _planned(self, steps: list[PlanStep]) -> None:
        """Of a plan whose steps are the same as before, only those that moved on."""
        is_same = [step.text for step in steps] == [step.text for step in self._plan]
        news = [step for step, old in zip(steps, self._plan, strict=True) if step != old] if is_same else steps
        self._plan = steps
        if news:
            self._line(plan_heading(steps), "blue")
        for step in news:
            show(f"  {step_line(step)}", dim=step.status == "done")

    def _reply(self, reply: events.Reply) -> None:
        if reply.source == "model" and self._is_streaming:
            self._is_streaming = False
            self._end_line()
        elif reply.sender:
            self._line(tr("From {sender}: {text}", sender=reply.sender, text=reply.text), "magenta")
        else:
            self._line(reply.text, "cyan" if reply.source == "app" else None)

    def _call(self, event: events.Output | events.Result) -> None:
        if isinstance(event, events.Output):
            if text := self._streamed_calls.setdefault(event.call, OutputStream()).add(event.text, event.restarts):
                self._stream(text, dim=True)
        else:
            self._end_line()
            show_result(event)
            if event.call not in self._streamed_calls and (event.status != "ok" or event.tool == "shell"):
                lines = event.output.splitlines()
                for line in lines if len(lines) <= SHOWN_LINES else ["…", *lines[-SHOWN_LINES:]]:
                    show(f"  {line}", dim=True)
            if event.trimmed:
                show(tr("The output was trimmed to fit the model."), dim=True)
            self._streamed_calls.pop(event.call, None)

    def _request(self, ask: events.Ask) -> None:
        if not self.takes_turns:
            # Dropping a half-typed line would not do: the rest of "not ok" is a yes.
            mark_typed_so_far()
        self._shown = [*self._shown, ask.id]
        self._end_line()
        show_request(request := display_request(ask))
        choices = [tr("Type yes, or no with a reason if you like.")]
        if len(request.calls) > 1:
            choices.append(tr("“only 1 2” allows just those calls."))
        if "yolo" in request.offers:
            choices.append(tr("/yolo task allows routine work for this task, and /yolo from now on."))
        if "remember" in request.offers:
            choices.append(tr("“remember” allows this exact command in this conversation."))
        if "folder" in request.offers:
            choices.append(request.typed_folder_offer)
        if "project" in request.offers:
            choices.append(tr("“project” allows this in this project from now on:"))
            effects = (effect for call in ask.calls for effect in call.effects)
            choices += [describe_permission(it, ask.workspace) for it in permissions_of(effects)]
        if ask.can_park:
            choices.append(tr("“later” parks it, and the task goes on."))
        show(" ".join(choices), "cyan")
        self._prompt()
