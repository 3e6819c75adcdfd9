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
    QWidget,
)

from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.call_view import CallView
from yologate.frontends.qt.ime_composition import ImeComposition
from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.time_left import countdown
from yologate.frontends.qt.widgets.basic import caption, label, named, tooltip_html, wrapped_label
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, down, lay
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.views.request_display import display_request, undo_badges, undo_coverage
from yologate.protocol.commands import Answer, Untick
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
        lay(self._inside, down(*calls, SPRING, gap=10))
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
    # With an Untick.
    unticked = Signal(object)

    def __init__(self, ask: Ask, via: str) -> None:
        super().__init__()
        self.ask, self._display = ask, display_request(ask)
        self._via = via
        self._is_armed = False
        self._settling = soon(self, self._update_buttons, QApplication.doubleClickInterval() + 100)
        self._draining = soon(self, self._arm, DRAINING_MS)
        self._arming = soon(self, self._arm) if ask.routine else soon(self, self._draining.start, ARMING_MS)
        self._arming.setTimerType(Qt.TimerType.PreciseTimer)
        self._clock = QTimer(self, interval=1000)
        self._clock.timeout.connect(self._update_countdown)

        self.calls = [CallView(call) for call in self._display.calls]
        self.headline = wrapped_label(self._display.headline, "title")
        self.heading_row = across(Stretched(self.headline), gap=3)
        heading = down(self.heading_row, wrapped_label(self._display.place, "small", "muted"), gap=3)
        listed = [Stretched(_CallList(self.calls))] if self.calls else []
        self.undo = label("", "badge", "muted")
        remarks = across(Stretched(wrapped_label(self._display.why, "small", "muted")), self.undo, gap=10)
        self._offers = [self._offer_button(*offer) for offer in self._display.offers.items()]
        offers = [across(SPRING, *self._offers, gap=4)] if self._offers else []
        lay(self, down(heading, *listed, remarks, self._build_answers(), *offers, gap=10), 16, 14)
        for call in self.calls:
            call.tick.toggled.connect(self._ticks_changed)
            call.tick.toggled.connect(self._tell_unticked)
            # Folding moves the buttons, maybe to where the pointer is.
            call.fold.clicked.connect(self._settle)
        styled(self, kind="card", tone="accent")
        self.setMinimumWidth(NARROWEST)
        self.setAccessibleName(self.headline.text())
        self._ticks_changed()
        self._update_countdown()

    def _build_answers(self) -> QHBoxLayout:
        self.reason = named(QLineEdit(placeholderText=tr("Reason, if you refuse")), tr("Reason for refusing"))
        self._composition = ImeComposition(self.reason)
        self.reason.returnPressed.connect(self.answer_no)
        # Enter presses Refuse while that has the focus, and never presses Allow.
        self.refuse = named(QPushButton(autoDefault=True), tr("Refuse"))
        self.refuse.clicked.connect(self.answer_no)
        self.allow = styled(QPushButton(autoDefault=False), kind="danger" if self._display.is_dangerous else "primary")
        self.allow.clicked.connect(lambda: self._answer_yes(""))
        self._buttons = across(self.refuse, self.allow)
        self._answers = across(Stretched(self.reason), self._buttons)
        return self._answers

    def _offer_button(self, offer: Offer, name: str) -> QPushButton:
        button = styled(QPushButton(caption(name, 72), autoDefault=False), kind="flat")
        button.setToolTip(tooltip_html(name) if len(name) > 72 else "")
        button.clicked.connect(lambda: self._answer_yes(offer))
        return button

    def ticked(self) -> list[AskedCall]:
        return [view.display.call for view in self.calls if view.tick.isChecked()]

    def share_ticks(self, bridge: RuntimeBridge) -> None:
        """With the runtime, and with the next view of this request."""
        for view in self.calls:
            view.tick.setChecked(view.display.call.id not in bridge.unticked.get(self.ask.id, ()))
        self.unticked.connect(bridge.untick)

    def _tell_unticked(self) -> None:
        self.unticked.emit(Untick(self.ask.id, [it.display.call.id for it in self.calls if not it.tick.isChecked()]))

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
