"""The model's plan, as a checklist."""

from PySide6.QtWidgets import QFrame, QWidget

from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.widgets.basic import GlyphLabel, label, named, wrapped_label
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, down, frame
from yologate.frontends.qt.widgets.row_list import Row
from yologate.protocol.records import PlanStep
from yologate.text.formatting import one_line
from yologate.text.translation import tr

# The model decides how long a plan is, and all that is drawn of one is drawn at once.
_MAX_STEPS = 20
_LONGEST_STEP = 300


def _words(step: PlanStep) -> str:
    return one_line(step.text[: _LONGEST_STEP + 1], _LONGEST_STEP)


def _step_view(step: PlanStep) -> QFrame:
    icon, tone, status = {
        "todo": ("todo", "outline", tr("To do")),
        "doing": ("doing", "accent", tr("In progress")),
        "done": ("done", "safe", tr("Finished")),
    }[step.status]
    text = wrapped_label(_words(step), kind="strong" if step.status == "doing" else "")
    styled(text, tone="muted" if step.status == "done" else "").setMinimumWidth(1)
    return frame(
        across(down(GlyphLabel(icon, tone, status), SPRING), Stretched(named(text, f"{status}: {_words(step)}")))
    )


class PlanRow(Row):
    def __init__(self, steps: list[PlanStep]) -> None:
        super().__init__(40 + 22 * min(len(steps), _MAX_STEPS))
        self.steps = steps

    def progress(self) -> str:
        """The current step, for the busy indicator."""
        for number, step in enumerate(self.steps, 1):
            if step.status == "doing":
                return tr("Step {number} of {count}: {text}", number=number, count=len(self.steps), text=_words(step))
        return ""

    def build(self) -> QWidget:
        steps = self.steps
        done = sum(step.status == "done" for step in steps)
        count = label(tr("{done} of {count} done", done=done, count=len(steps)), "small", "muted", wrap=False)
        layout = down(across(label(tr("Plan"), "strong", wrap=False), SPRING, count), gap=6)
        # Of a long plan, the part in which the work is.
        current = next((index for index, step in enumerate(steps) if step.status != "done"), len(steps))
        first = max(0, min(current - 1, len(steps) - _MAX_STEPS))
        for step in steps[first : first + _MAX_STEPS]:
            layout.addWidget(_step_view(step))
        if len(steps) > _MAX_STEPS:
            shown = tr("Steps {first} to {last} are shown.", first=first + 1, last=first + _MAX_STEPS)
            layout.addWidget(label(shown, "small", "muted"))
        return named(frame(layout, "card", x=12, y=10), tr("Plan"))
