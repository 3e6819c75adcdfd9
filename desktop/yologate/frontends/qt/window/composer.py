"""Writing and sending a message: the box, with its drafts, its attached files and its hints for commands."""

from PySide6.QtCore import QBuffer, Qt, Signal
from PySide6.QtGui import QImage, QImageWriter, QResizeEvent
from PySide6.QtWidgets import QFileDialog, QWidget

from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.widgets.basic import Button, ElidedLabel, label
from yologate.frontends.qt.widgets.layout import SPRING, across, down, empty, frame, lay
from yologate.frontends.qt.window.attachments import AttachedFiles, file_dialog
from yologate.frontends.qt.window.message_box import MessageBox
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.usage_meter import UsageMeter
from yologate.frontends.qt.window.wording import VIA
from yologate.frontends.views.slash_hints import slash_hints
from yologate.protocol import commands
from yologate.protocol.commands import Prepare
from yologate.text.translation import tr

_LONGEST_COMMAND = 16
# The height that the rest of the window needs. Hints that do not fit come into view with Up and Down.
_BESIDE_HINTS = 360
_MIN_HINTS = 2
# Narrower than this, the meter leaves the tokens and the cost to its menu.
_WHOLE_METER_WIDTH = 640


class Composer(QWidget):
    sent = Signal()

    def __init__(self, state: WindowState, drafts: dict[str, str]) -> None:
        super().__init__()
        self._state, self._drafts = state, drafts
        # The requests that were waiting when the typing began; None while the box is empty.
        self._shown: list[str] | None = None
        self._conversation = ""
        self._matches: list[str] = []
        self._chosen = 0
        self.box = MessageBox()
        self._hint_lines = down(gap=0)
        self._hints = frame(self._hint_lines, "card", x=4, y=4)
        self._hints.hide()
        self._stop = Button(tr("Stop (Esc)"), self.stop, icon="stop", icon_only=True)
        self._send = Button(tr("Send (Enter)"), self._say, "primary", "send", icon_only=True)
        styled(self._send, shape="round")
        styled(self._stop, shape="round")
        self.attached = AttachedFiles()
        attach = Button(tr("Attach files"), self._pick_files, "flat", "attach", icon_only=True)
        inside = across(self.box, down(SPRING, across(attach, self._stop, self._send, gap=6), gap=0))
        self._frame = frame(inside, "composer", x=8, y=7)
        self._note = ElidedLabel(kind="small", tone="muted")
        self._note.setContentsMargins(12, 0, 12, 0)
        self.meter = UsageMeter(self._compact)
        # The box does not move when the meter comes.
        self._note.setMinimumHeight(self.fontMetrics().height() + 6)
        below = down(self._frame, across(self._note, self.meter, gap=0), gap=3)
        lay(self, down(self._hints, self.attached, below, gap=6))
        self.setFocusProxy(self.box)
        self.box.textChanged.connect(self._typed)
        self.box.textChanged.connect(self._prepare)
        self.box.composition.changed.connect(self._draw)
        self.box.entered.connect(self._entered)
        self.box.stepped.connect(self._step)
        self.box.completed.connect(self._complete)
        self.box.got_files.connect(self.attached.add)
        self.box.got_picture.connect(self._attach_picture)
        self.attached.changed.connect(self._draw)
        state.changed.connect(self._draw)
        self._typed()

    def open(self, conversation: str) -> None:
        if conversation != self._conversation:
            self.keep_draft()
            # What was typed before any conversation was open goes to the first.
            draft = self._drafts.pop("", "") + self._drafts.pop(conversation, "")
            self._conversation = conversation
            self._shown = [] if draft else None
            self.box.put(draft)
            self.attached.open(conversation)
        self._draw()

    def keep_draft(self) -> None:
        self.box.composition.end()
        if text := self.box.toPlainText():
            self._drafts[self._conversation] = text

    def suggest(self, text: str) -> None:
        self.box.insertPlainText(text)
        self.box.setFocus()

    def stop(self) -> None:
        if self._stop.isVisibleTo(self):
            self._state.bridge.send(commands.Stop(self._conversation))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.meter.set_brief(self.width() < _WHOLE_METER_WIDTH)

    def _compact(self) -> None:
        self._state.bridge.send(commands.Say(self._conversation, "/compact", VIA))
        self.sent.emit()

    def _pick_files(self) -> None:
        info = self._state.conversations.get(self._conversation)
        picker = file_dialog(self, tr("Attach files"), info.workspace if info else "")
        picker.setFileMode(QFileDialog.FileMode.ExistingFiles)
        picker.filesSelected.connect(self.attached.add)
        picker.show()

    def _attach_picture(self, picture: QImage) -> None:
        conversation, buffer = self._conversation, QBuffer()
        QImageWriter(buffer, b"png").write(picture)
        saving = commands.Attach(conversation, "picture.png", bytes(buffer.data().data()))
        OpenRequests(self, self._state.bridge).ask(saving, lambda path: self.attached.add([path], conversation))

    def _entered(self) -> None:
        if self._matches and self._matches[self._chosen] != self.box.toPlainText().strip():
            self._complete()
        else:
            self._say()

    def _say(self) -> None:
        self.box.composition.end()
        conversation, text = self._conversation, self.box.toPlainText()
        if (text.strip() or self.attached.paths) and conversation:
            shown = self._shown
            self.box.clear()
            # A command carries no files, so they wait for the next message.
            files = [] if text.strip() in slash_hints() or text.startswith("!") else self.attached.take()
            OpenRequests(self, self._state.bridge).ask(
                commands.Say(conversation, text, VIA, files, shown=shown),
                lambda _: None,
                lambda why: self._restore_unsent(conversation, text, files, why),
            )
            self.sent.emit()

    def _restore_unsent(self, conversation: str, text: str, files: list[str], why: str) -> None:
        self.attached.add(files, conversation)
        if conversation == self._conversation:
            self.box.put("\n".join(filter(None, (text, self.box.toPlainText()))))
        else:
            self._drafts[conversation] = "\n".join(filter(None, (text, self._drafts.get(conversation))))
        self._state.bridge.failed.emit(tr("Your message was not sent: {cause}", cause=why))

    def _prepare(self) -> None:
        if not self.box.document().isEmpty():
            self.box.textChanged.disconnect(self._prepare)
            self._state.bridge.send(Prepare(), otherwise=lambda _: None)

    def _typed(self) -> None:
        if self.box.document().isEmpty():
            self._shown = None
        elif self._shown is None:
            self._shown = [ask.id for ask in self._state.requests(self._conversation)]
        typed = self.box.toPlainText() if self.box.document().characterCount() < _LONGEST_COMMAND else ""
        matches = [name for name in slash_hints() if name.startswith(typed.rstrip())] if typed.startswith("/") else []
        if matches != self._matches:
            self._matches, self._chosen = matches, 0
            self._draw_hints()
        self._draw()

    def _step(self, by: int) -> None:
        self._chosen = (self._chosen + by) % len(self._matches)
        self._draw_hints()

    def _complete(self, name: str = "") -> None:
        name = name or self._matches[self._chosen]
        if name == self.box.toPlainText():
            # Tab on a command that is whole puts the hints away, so that the next one leaves the box.
            self._matches = []
            self._draw_hints()
        else:
            self.box.put(name)

    def _draw_hints(self) -> None:
        empty(self._hint_lines)
        self.box.has_hints = bool(self._matches)
        self._hints.setVisible(bool(self._matches))
        room = max(_MIN_HINTS, (self.window().height() - _BESIDE_HINTS) // self._hint_height())
        first = max(0, self._chosen + 1 - room)
        for name in self._matches[first : first + room]:
            self._hint_lines.addWidget(self._hint(name, name == self._matches[self._chosen]))
        self.box.setAccessibleDescription(self._matches[self._chosen] if self._matches else "")

    def _hint_height(self) -> int:
        return self.fontMetrics().height() + 10

    def _hint(self, name: str, is_chosen: bool) -> Button:
        hint = Button("", lambda: self._complete(name), "row")
        command = label(name, "strong", wrap=False)
        command.setMinimumWidth(self.fontMetrics().horizontalAdvance("/undo turn") + 28)
        lay(hint, across(command, ElidedLabel(slash_hints()[name], tone="muted")), 10)
        hint.setAccessibleName(f"{name}: {slash_hints()[name]}")
        hint.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        hint.setFixedHeight(self._hint_height())
        hint.setCheckable(True)
        hint.setChecked(is_chosen)
        return hint

    def _draw(self) -> None:
        info = self._state.conversations.get(self._conversation)
        yolo = bool(info and info.yolo)
        is_working = bool(info and (info.busy or self._state.requests(info.id)))
        if self._stop.hasFocus() and not is_working:
            self.box.setFocus()
        self._stop.setVisible(is_working)
        self._send.setEnabled(
            bool(self.box.composition.text or self.attached.paths) or not self.box.document().isEmpty()
        )
        styled(self._frame, tone="yolo" if yolo else "")
        if self.box.document().characterAt(0) == "!":
            self._note.say(tr("This runs as a shell command in the folder, with the same checks and no model."))
        elif yolo:
            self._note.say(tr("Yolo: routine work runs unasked. Deleting, overwriting and sending still ask."))
        else:
            self._note.say(tr("Safe mode: every change asks first. Start with ! to run a command."))
