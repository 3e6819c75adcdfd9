"""A pending request and the means to answer it, the same in the dialog and in the chat."""

from typing import Literal

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from yologate.frontends.qt.call_view import CallView
from yologate.frontends.qt.captions import caption
from yologate.frontends.qt.ime_composition import ImeComposition
from yologate.frontends.qt.plain_text import badge, wrapped_label
from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.time_left import countdown
from yologate.frontends.views.request_display import display_request, undo_badges, undo_coverage
from yologate.protocol.commands import Answer
from yologate.protocol.events import Ask, AskedCall, Offer
from yologate.text.translation import tr

ARMING_MS = 1000
# After a stall, Qt runs timers before the input that came earlier. This lets that input find Allow still off.
DRAINING_MS = 50
TALLEST_LIST = 420
NARROWEST = 340
# With less room than this beside the buttons, the reason box goes above them.
REASON_WIDTH = 200


class _CallList(QScrollArea):
    """Scrolls only once its calls outgrow TALLEST_LIST."""

    def __init__(self, calls: list[CallView]) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._inside = QWidget()
        layout = QVBoxLayout(self._inside)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(10)
        for call in calls:
            layout.addWidget(call)
        layout.addStretch(1)
        self.setWidget(self._inside)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        policy = QSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def heightForWidth(self, width: int) -> int:
        return min(self._inside.heightForWidth(width), TALLEST_LIST)

    def sizeHint(self) -> QSize:
        return QSize(400, self.heightForWidth(400))

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 24)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().event(event)


class RequestView(QFrame):
    """Never takes the focus by itself.

    No button works until a double click meant for what was here before is over. Where the request is
    not routine, Allow also waits until the window has had the focus for ARMING_MS.
    """

    # With an Answer.
    answered = Signal(object)

    def __init__(self, ask: Ask, via: str) -> None:
        super().__init__()
        self.ask, self._display = ask, display_request(ask)
        self._via = via
        self._is_armed = False
        self._settling = QTimer(self, singleShot=True, interval=QApplication.doubleClickInterval() + 100)
        self._settling.timeout.connect(self._update_buttons)
        self._arming = QTimer(self, singleShot=True, interval=0 if ask.routine else ARMING_MS)
        self._arming.setTimerType(Qt.TimerType.PreciseTimer)
        self._draining = QTimer(self, singleShot=True, interval=DRAINING_MS)
        self._draining.timeout.connect(self._arm)
        self._arming.timeout.connect(self._arm if ask.routine else self._draining.start)
        self._clock = QTimer(self, interval=1000)
        self._clock.timeout.connect(self._update_countdown)

        self.calls = [CallView(call) for call in self._display.calls]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(16, 14, 16, 14)
        layout.setSpacing(10)
        layout.addLayout(self._build_heading())
        if self.calls:
            layout.addWidget(_CallList(self.calls), 1)
        layout.addLayout(self._build_remarks())
        layout.addLayout(self._build_answers())
        self._offers = self._build_offers(layout)
        for call in self.calls:
            call.tick.toggled.connect(self._ticks_changed)
            # Folding moves the buttons, maybe to where the pointer is.
            call.fold.clicked.connect(self._settle)
        styled(self, kind="card", tone="accent")
        self.setMinimumWidth(NARROWEST)
        self.setAccessibleName(self.headline.text())
        self._ticks_changed()
        self._update_countdown()

    def _build_heading(self) -> QVBoxLayout:
        self.headline = wrapped_label(self._display.headline, kind="title")
        self.heading_row = QHBoxLayout()
        self.heading_row.addWidget(self.headline, 1)
        heading = QVBoxLayout()
        heading.setSpacing(3)
        heading.addLayout(self.heading_row)
        heading.addWidget(wrapped_label(self._display.place, kind="small", tone="muted"))
        return heading

    def _build_remarks(self) -> QHBoxLayout:
        self.undo = badge("", "muted")
        remarks = QHBoxLayout()
        remarks.addWidget(wrapped_label(self._display.why, kind="small", tone="muted"), 1)
        remarks.addWidget(self.undo)
        return remarks

    def _build_answers(self) -> QHBoxLayout:
        self.reason = QLineEdit(placeholderText=tr("Reason, if you refuse"))
        self.reason.setAccessibleName(tr("Reason for refusing"))
        self._composition = ImeComposition(self.reason)
        self.reason.returnPressed.connect(self.answer_no)
        # Enter presses Refuse while that has the focus, and never presses Allow.
        self.refuse = QPushButton(autoDefault=True)
        self.refuse.setAccessibleName(tr("Refuse"))
        self.refuse.clicked.connect(self.answer_no)
        self.allow = styled(QPushButton(autoDefault=False), kind="danger" if self._display.is_dangerous else "primary")
        self.allow.clicked.connect(lambda: self._answer_yes(""))
        self._buttons = QHBoxLayout()
        self._buttons.addWidget(self.refuse)
        self._buttons.addWidget(self.allow)
        self._answers = QHBoxLayout()
        self._answers.setSpacing(8)
        self._answers.addWidget(self.reason, 1)
        self._answers.addLayout(self._buttons)
        return self._answers

    def _build_offers(self, layout: QVBoxLayout) -> list[QPushButton]:
        if not (offers := self._display.offers):
            return []
        row = QHBoxLayout()
        row.setSpacing(4)
        row.addStretch(1)
        layout.addLayout(row)
        buttons = [styled(QPushButton(name, autoDefault=False), kind="flat") for name in offers.values()]
        for offer, button in zip(offers, buttons, strict=True):
            button.clicked.connect(lambda _=False, offer=offer: self._answer_yes(offer))
            row.addWidget(button)
        return buttons

    def ticked(self) -> list[AskedCall]:
        return [view.display.call for view in self.calls if view.tick.isChecked()]

    def _ticks_changed(self) -> None:
        ticked = [view.display for view in self.calls if view.tick.isChecked()]
        if len(ticked) == len(self.calls):
            self.allow.setText(caption(self._display.action, 36))
        else:
            self.allow.setText(tr("Allow {count} of {total}", count=len(ticked), total=len(self.calls)))
        text, tone = undo_badges()[undo_coverage(ticked)]
        styled(self.undo, tone=tone).setText(text)
        self.undo.setVisible(bool(text))
        self._disarm()

    def _update_countdown(self) -> None:
        self.refuse.setText(tr("Refuse ({time})", time=countdown(self.ask.expires)))

    def _settle(self) -> None:
        self._settling.start()
        self._disarm()

    def _disarm(self) -> None:
        self._is_armed = False
        self._arming.stop()
        self._draining.stop()
        if self.isVisible() and (self.ask.routine or self.isActiveWindow()):
            self._arming.start()
        self._update_buttons()

    def _arm(self) -> None:
        self._is_armed = True
        self._update_buttons()

    def _update_buttons(self) -> None:
        is_settled = self.isVisible() and not self._settling.isActive()
        may_allow = is_settled and self._is_armed and bool(self.ticked() or not self.calls)
        for button in (self.refuse, self.allow, *self._offers):
            is_enabled = is_settled if button is self.refuse else may_allow
            if not is_enabled and self.window().focusWidget() is button:
                # Left to Qt, the focus would go to a neighbour, and the next key with it.
                self.setFocus()
            button.setEnabled(is_enabled)

    def _answer_yes(self, also: Offer | Literal[""]) -> None:
        ticked = [call.id for call in self.ticked()]
        only = ticked if len(ticked) < len(self.calls) else None
        self._answer(Answer(self.ask.id, approve=True, only=only, also=also, via=self._via))

    def answer_no(self) -> None:
        self._composition.end()
        self._answer(Answer(self.ask.id, approve=False, reason=self.reason.text().strip(), via=self._via))

    def _answer(self, answer: Answer) -> None:
        self._settle()
        self.answered.emit(answer)

    def event(self, event: QEvent) -> bool:
        match event.type():
            case QEvent.Type.Show:
                self._clock.start()
                self._update_countdown()
                self._settle()
            case QEvent.Type.Resize:
                is_narrow = self.width() - self._buttons.sizeHint().width() < REASON_WIDTH
                direction = QHBoxLayout.Direction
                self._answers.setDirection(direction.TopToBottom if is_narrow else direction.LeftToRight)
            case QEvent.Type.Hide:
                self._clock.stop()
            case QEvent.Type.WindowActivate | QEvent.Type.WindowDeactivate if not self.ask.routine:
                self._disarm()
        return super().event(event)
