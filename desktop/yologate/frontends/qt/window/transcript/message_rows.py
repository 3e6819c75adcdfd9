"""Transcript rows for user messages, replies, notices, errors and recaps."""

import weakref
from collections.abc import Callable, Iterator

from PySide6.QtWidgets import QFrame, QWidget

from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.widgets.basic import Button, CopyButton, ElidedLabel, GlyphLabel, label, wrapped_label
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, down, frame
from yologate.frontends.qt.widgets.row_list import Row, RowList, text_height
from yologate.frontends.qt.widgets.text_block import TextBlock
from yologate.frontends.qt.widgets.text_view import TextView
from yologate.frontends.qt.window.attachments import file_lines
from yologate.frontends.views.review_display import parked_words
from yologate.policy.effect_lines import text_lines
from yologate.protocol import events
from yologate.text.formatting import one_line
from yologate.text.message_chunks import ChunkPosition, Fence, MessageChunk, is_one_chunk, markdown_pieces, whole_code
from yologate.text.translation import tr

_ROWS_AT_ONCE = 50
_SHORT_REPLY = 240


def _plain(name: str, text: str, tone: str = "") -> QWidget:
    """A long paste gets a box of its own to scroll in."""
    return TextView(name, text, tone) if is_one_chunk(text) else TextBlock(lambda: text_lines(text), name, rows=16)


def user_message(text: str, files: list[str]) -> QWidget:
    view = _plain(tr("Your message"), text)
    bubble = frame(down(view, *([file_lines(files)] if files else [])), "bubble", x=14, y=9)
    if not text:
        view.hide()
    layout = across(SPRING, bubble, gap=0)
    layout.insertSpacing(0, 48)
    if isinstance(view, TextView) and not files:
        view.shrink_to_fit()
    else:
        layout.setStretchFactor(bubble, 1000)
    return frame(layout)


def notice(text: str) -> QWidget:
    return frame(down(_plain(tr("Notice"), text, "muted")), y=2)


def parked(event: events.Parked, review: Callable[[], object]) -> QWidget:
    words = wrapped_label(f"{parked_words(event)} · {event.headline}", tone="muted")
    return frame(across(GlyphLabel("pause", "accent"), Stretched(words), Button(tr("Review"), review)), x=1, y=2)


class ErrorRow(Row):
    def __init__(self, message: str) -> None:
        super().__init__()
        self._message = message
        # Set while the turn that it ended can be taken up again.
        self.retry: Callable[[], object] | None = None

    def build(self) -> QWidget:
        words = down(_plain(tr("Error"), self._message, "danger"))
        if self.retry:
            words.addLayout(across(Button(tr("Retry"), self.retry, icon="retry"), SPRING))
        mark = GlyphLabel("warning", "danger", tr("Error"))
        return frame(across(down(mark, SPRING), Stretched(words)), "card", "danger", 12, 10)


class RecapRow(Row):
    """Ends a turn. It has the app's mark and name, which a model's Markdown cannot draw."""

    gap = 8

    def __init__(self, recap: events.Recap) -> None:
        super().__init__(20)
        self._recap = recap

    def build(self) -> QWidget:
        tone = "accent" if self._recap.changed else "muted"
        text = _plain(tr("What changed, as Yologate saw it"), self._recap.text, "" if self._recap.changed else "muted")
        signed = across(GlyphLabel("shield", tone, size=14), label("Yologate", "small", tone, wrap=False), gap=5)
        words = frame(down(styled(text, shape="small")), y=1)
        return frame(across(down(signed, SPRING), Stretched(words)), x=1, y=2)


def signature(sender: str) -> QWidget:
    return ElidedLabel(sender, "strong", "muted")


def plain_reply(
    reply: events.Reply, sender: str, switch: Callable[[bool], object], save: Callable[[str], object]
) -> QWidget:
    """Framed and signed, so that a model's words cannot pass for the app's."""
    if reply.source == "app":
        source = "Yologate"
    elif reply.sender == reply.conversation:
        source = tr("Sent by the assistant")
    else:
        source = tr("From the conversation “{title}”", title=sender)
    layout = down(ElidedLabel(source, "strong", "accent"), _plain(one_line(source), reply.text), gap=4)
    if reply.files:
        layout.addWidget(file_lines(reply.files, lambda path: Button(tr("Save as"), lambda: save(path), "flat")))
    if reply.offer:
        yolo = reply.offer == "yolo"
        offer = tr("Turn on yolo") if yolo else tr("Go back to safe mode")
        layout.addSpacing(4)
        layout.addLayout(across(Button(offer, lambda: switch(yolo), icon="bolt" if yolo else "shield"), SPRING))
    return frame(layout, "card", x=12, y=10)


class ChunkRow(Row):
    def __init__(self, chunk: MessageChunk, reply: "ModelReply") -> None:
        super().__init__(text_height(chunk.text))
        self.chunk = chunk
        # Without a cycle, a long chat is freed when it is left, and not in a pause of the collector.
        self._reply = weakref.proxy(reply)
        fence = chunk.place.fence
        self._opens = fence is not None and fence.start == chunk.place.at
        self.gap = 0 if fence and not self._opens else 10

    def build(self) -> QWidget:
        fence = self.chunk.place.fence
        self._view = TextView(tr("Code") if fence else tr("The assistant's reply"), code=fence is not None)
        made = self._code_box(fence) if fence else self._view
        self._draw(made)
        return made

    def _code_box(self, fence: Fence) -> QFrame:
        layout = down(self._view, gap=0)
        if self._opens:
            copy = CopyButton(tr("Copy the code"), lambda: whole_code(self._reply.text, fence))
            layout.insertLayout(0, across(ElidedLabel(fence.language, "small", "muted"), copy))
        return frame(layout, "code")

    def show(self, chunk: MessageChunk) -> None:
        if chunk != self.chunk:
            self.chunk = chunk
            if self.widget:
                self._draw(self.widget)

    def _draw(self, widget: QWidget) -> None:
        if not self.chunk.place.fence:
            self._view.show_markdown(self.chunk.text)
            return
        self._view.show_plain(self.chunk.text)
        styled(widget, above="edge" if self._opens else "code", below="code" if self.chunk.continues else "edge")
        if layout := widget.layout():
            layout.setContentsMargins(12, 3 * self._opens, 4, 0 if self.chunk.continues else 12)


class ModelReply(Row):
    """The last row of a reply in Markdown. It keeps a row above it for each chunk of the text."""

    gap = 0

    def __init__(self) -> None:
        super().__init__(26)
        self.text = ""
        self._undrawn: list[str] = []
        self._rows: list[ChunkRow] = []
        self._restarts = self._finished = False

    @property
    def top(self) -> Row:
        return self._rows[0] if self._rows else self

    def add(self, text: str) -> None:
        self._undrawn.append(text)

    def finish(self, whole: str | None = None) -> None:
        if whole is not None:
            self._restarts |= not whole.startswith(self.text)
            self.text, self._undrawn = whole, []
        self._finished = True

    def build(self) -> QWidget:
        self._copy = CopyButton(tr("Copy the reply"), lambda: self.text)
        made = frame(across(self._copy, SPRING))
        self._copy.setVisible(self._is_worth_a_button())
        return made

    def _is_worth_a_button(self) -> bool:
        """A line or two between steps is as quickly selected."""
        return self._finished and (len(self._rows) > 1 or len(self.text) > _SHORT_REPLY)

    def catch_up(self, column: RowList) -> Iterator[None]:
        """Brings the rows up to the text, pausing now and then."""
        self.text += "".join(self._undrawn)
        self._undrawn.clear()
        settled = 0 if self._restarts else max(0, len(self._rows) - 2)
        self._restarts = False
        stale = self._rows[settled:]
        del self._rows[settled:]
        fresh: list[ChunkRow] = []
        for chunk in markdown_pieces(self.text, stale[0].chunk.place if settled else ChunkPosition()):
            if stale and not fresh and stale[0].chunk.place == chunk.place:
                self._rows.append(stale.pop(0))
                self._rows[-1].show(chunk)
            else:
                fresh.append(ChunkRow(chunk, self))
            if len(fresh) % _ROWS_AT_ONCE == _ROWS_AT_ONCE - 1:
                yield
        column.remove(stale)
        column.insert(column.rows.index(self), fresh)
        self._rows += fresh
        if self.widget:
            self._copy.setVisible(self._is_worth_a_button())
