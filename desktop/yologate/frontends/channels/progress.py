"""What a chat is told of how one turn goes: one wait, one retry, one plan, and what changed in the end."""

from yologate.frontends.views.turn_text import plan_heading, step_line
from yologate.protocol.events import Planned, Recap, Waiting
from yologate.protocol.records import PlanStep
from yologate.text.translation import tr

MAX_STEPS = 10


class TurnProgress:
    """Each method gives the text to send, which is empty where there is nothing new to say."""

    def __init__(self, is_group: bool) -> None:
        """A plan or a changed file may go back to work that was asked for elsewhere, so a group is told of neither."""
        self._is_group = is_group
        self._has_waited = self._has_retried = False
        self._plan: list[PlanStep] = []

    def wait(self, event: Waiting) -> str:
        if not event.text or (self._has_retried if event.restarts else self._has_waited):
            return ""
        self._has_waited = True
        self._has_retried |= event.restarts
        return event.text

    def plan(self, event: Planned) -> str:
        if self._is_group:
            return ""
        is_first, self._plan = not self._plan, event.steps
        if not (is_first and self._is_unfinished):
            return ""
        more = ["…"] if len(self._plan) > MAX_STEPS else []
        return "\n".join([plan_heading(self._plan), *map(step_line, self._plan[:MAX_STEPS]), *more])

    def recap(self, event: Recap) -> str:
        text = event.text
        if self._is_group:
            text = tr("Something was changed; the window says what") if event.changed else tr("No file was changed")
        return "\n".join([*([plan_heading(self._plan)] if self._is_unfinished else []), f"— Yologate: {text}"])

    @property
    def _is_unfinished(self) -> bool:
        return any(step.status != "done" for step in self._plan)
