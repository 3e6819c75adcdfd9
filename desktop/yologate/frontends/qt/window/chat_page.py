"""One conversation: header, transcript and message box, or in the transcript's place the timeline or the log."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from yologate.frontends.qt.widgets.basic import Button, GlyphLabel, label, shortcut
from yologate.frontends.qt.widgets.layout import Stretched, across, centred, down, frame, lay
from yologate.frontends.qt.window.attachments import local_files
from yologate.frontends.qt.window.background_list import BackgroundList
from yologate.frontends.qt.window.composer import Composer
from yologate.frontends.qt.window.header import Header
from yologate.frontends.qt.window.log import LogView
from yologate.frontends.qt.window.state import WindowState
from yologate.frontends.qt.window.timeline import TimelineView
from yologate.frontends.qt.window.transcript.transcript import Transcript
from yologate.protocol import events
from yologate.text.translation import tr


class ChatPage(QWidget):
    wants_model = Signal()

    def __init__(self, state: WindowState, drafts: dict[str, str], toggle_sidebar: Callable[[], object]) -> None:
        super().__init__()
        self._state = state
        self.header = Header(state, toggle_sidebar)
        self.transcript = Transcript(state, self._welcome)
        self.background = BackgroundList(state)
        self.composer = Composer(state, drafts)
        self._views: dict[str, TimelineView | LogView] = {"timeline": TimelineView(state), "log": LogView(state)}
        self._stack = QStackedWidget()
        for view in (self.transcript, *self._views.values()):
            self._stack.addWidget(view)
        note = label(tr("No model is set up, so only commands work."), tone="muted")
        offer = across(Stretched(note), Button(tr("Set one up"), self.wants_model.emit))
        self._no_model = frame(offer, "card", x=12, y=6)
        footer = frame(centred(frame(down(self.background, self._no_model, self.composer))), x=16, y=8)
        lay(self, down(self.header, Stretched(self._stack), footer, gap=0))
        self.header.view_chosen.connect(self.toggle_view)
        self.header.model.wants_model.connect(self.wants_model)
        self.transcript.used.connect(self.composer.meter.show_usage)
        self.composer.sent.connect(self.show_latest)
        shortcut(self, "Ctrl+T", partial(self.toggle_view, "timeline"))
        shortcut(self, "Ctrl+L", partial(self.toggle_view, "log"))
        self.setAcceptDrops(True)
        self._has_failed = False
        self._no_model.hide()
        self.transcript.arranged.connect(self._draw_model)
        state.model_changed.connect(self.transcript.rebuild)
        state.bridge.happened.connect(self._on_event)

    def open(self, conversation: str) -> None:
        for view in (self.header, self.transcript, self.background, self.composer, *self._views.values()):
            view.open(conversation)
        self._has_failed = False

    def toggle_view(self, name: str) -> None:
        view = self._views[name]
        if self._stack.currentWidget() is view:
            self.show_transcript()
        else:
            self._stack.setCurrentWidget(view)
            self.header.mark_view(name)
            view.setFocus()

    def show_transcript(self) -> None:
        self._stack.setCurrentWidget(self.transcript)
        self.header.mark_view("")
        self.composer.setFocus()

    def show_latest(self) -> None:
        self.show_transcript()
        self.transcript.follow()

    def _draw_model(self) -> None:
        """Out of the way of the demo and of commands, which need no model."""
        self._no_model.setVisible(not self._state.is_set_up and (self._has_failed or self.transcript.is_blank()))

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, (events.Said, events.Error)) and event.conversation == self.transcript.conversation:
            self._has_failed = isinstance(event, events.Error)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(local_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        self.composer.attached.add(local_files(event.mimeData()))
        self.composer.setFocus()
        # A move would have the file manager delete them.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and not self.transcript.isVisible():
            self.show_transcript()
        elif event.key() == Qt.Key.Key_Escape:
            self.composer.stop()
        elif event.key() in (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown):
            self.transcript.keyPressEvent(event)
        elif event.text().strip() and event.text().isprintable():
            # Typing after a click in the transcript goes where it was meant to.
            self.composer.suggest(event.text())
        else:
            super().keyPressEvent(event)

    def _welcome(self) -> QWidget:
        about = tr("I read freely and ask before I change anything. Whatever changes in the folder can be undone.")
        layout = down(GlyphLabel("shield", "accent", size=40), label(tr("What shall we work on?"), "hero"))
        layout.addWidget(label(about, tone="muted"))
        layout.addSpacing(8)
        layout.addWidget(Button(tr("Choose the folder to work in"), self.header.pick_folder, "choice", "folder"))
        ideas = [tr("Tell me what is in this folder"), tr("Run the tests and mend what fails")]
        for idea in ideas if self._state.is_set_up else ["!ls -l", "/help"]:
            layout.addWidget(Button(idea, partial(self.composer.suggest, idea), "choice", "right"))
        layout.addStretch(1)
        return frame(centred(frame(layout), 440), y=max(8, (self.transcript.height() - 340) // 3))
