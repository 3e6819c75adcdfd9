"""A turn's plan and its errors as plain text, for the terminal and the chat apps."""

from collections.abc import Sequence

from yologate.protocol.records import PlanStep
from yologate.text.formatting import one_line
from yologate.text.translation import tr

# Its calls need no line of their own, since the plan itself is shown.
PLAN_TOOL = "plan"
_MARKS = {"todo": "○", "doing": "▸", "done": "✓"}
_LONGEST_STEP = 120


def plan_heading(steps: Sequence[PlanStep]) -> str:
    return tr("Plan: {done} of {count} done", done=sum(step.status == "done" for step in steps), count=len(steps))


def step_line(step: PlanStep) -> str:
    return f"{_MARKS[step.status]} {one_line(step.text, _LONGEST_STEP)}"


def with_retry_hint(message: str) -> str:
    return message if "/retry" in message else f"{message}\n{tr('Type /retry to try again.')}"
