"""One tool call in the transcript: a line that unfolds to its output and its changes."""

from collections.abc import Iterator
from typing import Protocol

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QWidget

from yologate.frontends.qt.theme import code_font, styled
from yologate.frontends.qt.widgets.basic import Button, ElidedLabel, GlyphLabel, label, tell, tooltip_html
from yologate.frontends.qt.widgets.layout import across, down, empty, frame, lay
from yologate.frontends.qt.widgets.row_list import Row, RowList
from yologate.frontends.qt.widgets.text_block import TextBlock
from yologate.frontends.qt.widgets.text_view import TextView
from yologate.frontends.qt.window.wording import status_appearance
from yologate.policy.effect_lines import effect_lines, shared_reason, text_lines
from yologate.policy.wording import result_word
from yologate.protocol import events
from yologate.text.formatting import one_line, readable
from yologate.text.translation import tr

# What is shown of a call that is still running.
_TAIL_CHARACTERS = 2000
_TAIL_LINES = 10


class StepHost(Protocol):
    def is_undone(self, result: events.Result) -> bool | None:
        """None where it left no step that can be taken back or redone."""

    def toggle_undo(self, step: int) -> None: ...

    def hold(self) -> None: ...


class StepRow(Row):
    gap = 6

    def __init__(self, tool: str, summary: str, host: StepHost) -> None:
        super().__init__(38)
        self.tool, self.summary, self.host = tool, summary, host
        self.result: events.Result | None = None
        self.tail = ""
        self.is_waiting = False
        # The user typed it as `!command`, and so wants its output.
        self.is_typed = False
        # None until the user has chosen.
        self.unfolded: bool | None = None

    def add_output(self, event: events.Output) -> None:
        self.tail = (("" if event.restarts else self.tail) + event.text[-_TAIL_CHARACTERS:])[-_TAIL_CHARACTERS:]

    def build(self) -> QWidget:
        return StepView(self)

    def catch_up(self, column: RowList) -> Iterator[None]:
        if isinstance(self.widget, StepView):
            self.widget.draw()
            column.refresh()
        yield


class StepView(QFrame):
    def __init__(self, step: StepRow) -> None:
        super().__init__()
        styled(self, kind="card")
        self._step = step
        self._drawn: tuple[bool, bool] | None = None
        self._tail: TextView | None = None
        self._fold = Button("", self._toggle, "flat", icon_only=True)
        self._mark = GlyphLabel("busy", "accent")
        self._summary = ElidedLabel(tone="muted")
        self._summary.setFont(code_font())
        self._badge = label(kind="badge")
        self._undo = Button("", self._toggle_undo, "flat")
        tool = label(one_line(step.tool, 24), "strong", wrap=False)
        self._head = frame(across(self._mark, tool, self._summary, self._badge, self._undo, self._fold))
        self._head.setCursor(Qt.CursorShape.PointingHandCursor)
        self._details = down()
        self._body = frame(self._details)
        self._details.setContentsMargins(0, 2, 8, 8)
        layout = down(self._head, self._body, gap=0)
        lay(self, layout)
        layout.setContentsMargins(12, 3, 4, 3)
        self.draw()

    def _is_unfolded(self) -> bool:
        step = self._step
        if step.unfolded is not None:
            return step.unfolded
        if step.result:
            return step.result.status == "failed" or (step.is_typed and step.result.status == "ok")
        return bool(step.tail)

    def _toggle(self) -> None:
        self._step.unfolded = not self._is_unfolded()
        self._step.host.hold()
        self.draw()

    def _toggle_undo(self) -> None:
        if self._step.result and self._step.result.step is not None:
            self._step.host.toggle_undo(self._step.result.step)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self._head.geometry().contains(event.position().toPoint()):
            self._toggle()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def draw(self) -> None:
        step, result = self._step, self._step.result
        icon, tone, status = status_appearance(result.status if result else None)
        if step.is_waiting and not result:
            icon, tone, status = "warning", "yolo", tr("Waiting for you")
        elif result and result.parked:
            icon, tone, status = "pause", "accent", result_word(result)
        undone = step.host.is_undone(result) if result else None
        self._mark.draw(icon, tone, status)
        self._summary.say(step.summary)
        self._undo.setVisible(undone is not None)
        self._undo.say(*((tr("Redo"), "redo") if undone else (tr("Undo"), "undo")))
        has_failed = result is not None and result.status != "ok" and not undone
        remark = tr("Undone") if undone else tr("Trimmed") if result and result.trimmed else ""
        tell(styled(self._badge, tone=tone if has_failed else ""), status if has_failed else remark)
        unfolded = self._is_unfolded()
        self._fold.say(tr("Hide the details") if unfolded else tr("Show the details"), "down" if unfolded else "right")
        self.setAccessibleName(f"{one_line(step.tool)} {self._summary.text()}: {status}")
        if self._drawn != (unfolded, result is None):
            self._drawn = (unfolded, result is None)
            self._fill(unfolded)
        if self._tail:
            lines = readable(step.tail).removesuffix("\n").split("\n")
            self._tail.show_plain("\n".join(lines[-_TAIL_LINES:]) or tr("No output yet."))

    def _fill(self, unfolded: bool) -> None:
        empty(self._details)
        self._tail = None
        self._body.setVisible(unfolded)
        for widget in self._detail_widgets() if unfolded else ():
            self._details.addWidget(widget)
            widget.show()

    def _detail_widgets(self) -> Iterator[QWidget]:
        step, result = self._step, self._step.result
        if len(step.summary) > 40 or "\n" in step.summary:
            yield TextBlock(lambda: text_lines(step.summary), tr("The call"), rows=6)
        if not result:
            self._tail = TextView(tr("Output"), code=True)
            yield frame(down(self._tail), "code", x=6, y=6)
            return
        if result.headline:
            headline = ElidedLabel(result.headline)
            headline.setToolTip(tooltip_html(shared_reason(result.effects) if result.effects else result.headline))
            yield headline
        if next(effect_lines(result.effects, step.summary), None) if result.effects else None:
            yield TextBlock(lambda: effect_lines(result.effects, step.summary), tr("Changes"))
        if result.output.strip():
            yield TextBlock(lambda: text_lines(readable(result.output)), tr("Output"))
        else:
            yield label(tr("No output."), "small", "muted")
        if result.exit_code:
            yield label(tr("It ended with exit code {code}.", code=result.exit_code), "small", "danger")
        if result.trimmed:
            yield label(tr("The output was too long, so the model saw only this part of it."), "small", "muted")
