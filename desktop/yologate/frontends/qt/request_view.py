"""A pending request and the means to answer it, the same in the dialog and in the chat."""

from collections.abc import Callable
from typing import Literal

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QWidget,
)

from yologate.frontends.qt.arming import ArmingFrame
from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.call_view import CallView
from yologate.frontends.qt.ime_composition import ImeComposition
from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.time_left import countdown
from yologate.frontends.qt.widgets.basic import caption, label, named, tooltip_html, wrapped_label
from yologate.frontends.qt.widgets.layout import SPRING, Child, Stretched, across, down, frame, lay
from yologate.frontends.views.request_display import display_request, undo_badges, undo_coverage
from yologate.protocol.commands import Answer, Untick
from yologate.protocol.events import Ask, AskedCall, Offer
from yologate.text.translation import tr

TALLEST_LIST = 420
NARROWEST = 340
# With less room than this beside the buttons, the reason box goes above them.
REASON_WIDTH = 160
MARGIN = 16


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


class RequestView(ArmingFrame):
    """Never takes the focus by itself."""

    # With an Answer.
    answered = Signal(object)
    # With an Untick.
    unticked = Signal(object)

    def __init__(self, ask: Ask, via: str, is_yolo: Callable[[], bool] = bool) -> None:
        super().__init__(ask.routine)
        self.ask, self._display = ask, display_request(ask)
        self._via, self._is_yolo = via, is_yolo
        self._clock = QTimer(self, interval=1000)
        self._clock.timeout.connect(self._update_countdown)

        self.calls = [CallView(call) for call in self._display.calls]
        self.headline = wrapped_label(self._display.headline, "title")
        self.heading_row = across(Stretched(self.headline), gap=3)
        heading = down(self.heading_row, wrapped_label(self._display.place, "small", "muted"), gap=3)
        listed = [Stretched(_CallList(self.calls))] if self.calls else []
        self.undo = label("", "badge", "muted")
        remarks = across(Stretched(wrapped_label(self._display.why, "small", "muted")), self.undo, gap=10)
        lay(self, down(heading, *listed, remarks, self._build_answers(), *self._build_offers(), gap=10), MARGIN, 14)
        for call in self.calls:
            call.tick.toggled.connect(self._ticks_changed)
            call.tick.toggled.connect(self._tell_unticked)
            # Folding moves the buttons, maybe to where the pointer is.
            call.fold.clicked.connect(self.settle)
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
        self.refuse = named(QPushButton(tr("Refuse"), autoDefault=True), tr("Refuse"))
        self.refuse.clicked.connect(self.answer_no)
        self.later = named(QPushButton(tr("Later"), autoDefault=False), tr("Later"))
        self.later.setToolTip(tr("Park it for the review page. The task goes on without it."))
        self.later.clicked.connect(lambda: self._answer(Answer(self.ask.id, False, via=self._via, later=True)))
        self.allow = styled(QPushButton(autoDefault=False), kind="danger" if self._display.is_dangerous else "primary")
        self.allow.clicked.connect(lambda: self._answer_yes(""))
        self._buttons = across(self.refuse, *([self.later] if self.ask.can_park else []), self.allow)
        self._answers = across(Stretched(self.reason), self._buttons)
        return self._answers

    def _build_offers(self) -> list[Child]:
        """A standing permission has a section of its own, with its terms."""
        buttons = {offer: self._offer_button(offer, name) for offer, name in self._display.offers.items()}
        self._offers, project = list(buttons.values()), buttons.pop("project", None)
        rows: list[Child] = [across(SPRING, *buttons.values(), gap=4)] if buttons else []
        if project:
            heading, *covered, limits = self._display.project_terms
            terms = (
                wrapped_label(heading, "small", "muted"),
                *map(wrapped_label, covered),
                wrapped_label(limits, "small", "muted"),
            )
            layout = down(down(*terms, gap=3), across(SPRING, styled(project, kind="")), gap=6)
            rows.append(frame(layout, "section"))
            layout.setContentsMargins(0, 10, 0, 0)
        return rows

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
        self.disarm()

    def _update_countdown(self) -> None:
        """It is on the button that silence presses."""
        if self.ask.parks is not None:
            self.later.setText(tr("Later ({time})", time=countdown(self.ask.parks)))
        elif self.ask.can_park and self._is_yolo():
            # Yolo was turned on since, so it will be parked, at a time that is not told.
            self.refuse.setText(tr("Refuse"))
        else:
            self.refuse.setText(tr("Refuse ({time})", time=countdown(self.ask.expires)))

    def usable_buttons(self, is_armed: bool) -> dict[QPushButton, bool]:
        may_allow = is_armed and bool(self.ticked() or not self.calls)
        return {self.refuse: True, self.later: True} | dict.fromkeys([self.allow, *self._offers], may_allow)

    def _answer_yes(self, also: Offer | Literal[""]) -> None:
        ticked = [call.id for call in self.ticked()]
        only = ticked if len(ticked) < len(self.calls) else None
        self._answer(Answer(self.ask.id, approve=True, only=only, also=also, via=self._via))

    def answer_no(self) -> None:
        self._composition.end()
        self._answer(Answer(self.ask.id, approve=False, reason=self.reason.text().strip(), via=self._via))

    def _answer(self, answer: Answer) -> None:
        self.settle()
        self.answered.emit(answer)

    def event(self, event: QEvent) -> bool:
        match event.type():
            case QEvent.Type.Show:
                self._clock.start()
                self._update_countdown()
            case QEvent.Type.Resize:
                shown = [it for it in (self.refuse, self.later, self.allow) if it.parent()]
                needed = sum(it.sizeHint().width() + self._buttons.spacing() for it in shown) + 2 * MARGIN
                is_narrow = self.width() - needed < REASON_WIDTH
                direction = QHBoxLayout.Direction
                self._answers.setDirection(direction.TopToBottom if is_narrow else direction.LeftToRight)
                self._buttons.setDirection(direction.TopToBottom if needed > self.width() else direction.LeftToRight)
            case QEvent.Type.Hide:
                self._clock.stop()
        return super().event(event)
