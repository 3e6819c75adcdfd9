"""The conversations as a list model, a page at a time, and how one is drawn."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QObject, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from yologate.frontends.qt.ime_composition import ImeComposition
from yologate.frontends.qt.theme import colours
from yologate.frontends.qt.widgets.basic import tooltip_html
from yologate.frontends.qt.widgets.glyphs import glyph
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.wording import title_of
from yologate.protocol import commands
from yologate.protocol.records import Conversation
from yologate.text.formatting import one_line
from yologate.text.translation import tr

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_PAGE = 100
_TOP = QModelIndex()


class ConversationList(QAbstractListModel):
    # Rows came, went or moved.
    reordered = Signal()

    def __init__(self, state: WindowState, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self._commands = OpenRequests(self, state.bridge)
        self.ids: list[str] = []
        self._containing = ""
        self._has_more = False
        state.changed.connect(self._changed)

    def search(self, containing: str) -> None:
        self._containing, self._has_more = containing.strip(), False
        self._commands.forget()
        self._commands.ask(commands.ListConversations(_PAGE, 0, self._containing), self._on_first_page)

    def _on_first_page(self, page: list[Conversation]) -> None:
        self.beginResetModel()
        self.ids = []
        self.endResetModel()
        self._append_page(page)

    def _append_page(self, page: list[Conversation]) -> None:
        self._state.add_conversations(page)
        listed = set(self.ids)
        if fresh := [each.id for each in page if each.id not in listed]:
            self.beginInsertRows(_TOP, len(self.ids), len(self.ids) + len(fresh) - 1)
            self.ids += fresh
            self.endInsertRows()
        self._has_more = len(page) == _PAGE
        self.reordered.emit()

    def canFetchMore(self, parent: Index) -> bool:
        return self._has_more

    def fetchMore(self, parent: Index) -> None:
        self._has_more = False
        self._commands.ask(commands.ListConversations(_PAGE, len(self.ids), self._containing), self._append_page)

    def _row_of(self, info: Conversation) -> int | None:
        """Among the others. None where it is not searched for, or lies beyond the pages that have come."""
        if not any(self._containing.casefold() in text.casefold() for text in (info.title, info.id)):
            return None
        known = self._state.conversations
        place = sum(known[other].updated > info.updated for other in self.ids if other in known)
        return None if self._has_more and place == len(self.ids) else place

    def _changed(self, conversation: str) -> None:
        info = self._state.conversations.get(conversation)
        old = self.ids.index(conversation) if conversation in self.ids else None
        new = self._row_of(info) if info else None
        if old is not None and new == old:
            self.dataChanged.emit(self.index(old), self.index(old))
            return
        if old is not None and new is not None:
            self.beginMoveRows(_TOP, old, old, _TOP, new + (new > old))
            self.ids.insert(new, self.ids.pop(old))
            self.endMoveRows()
        elif old is not None:
            self.beginRemoveRows(_TOP, old, old)
            del self.ids[old]
            self.endRemoveRows()
        elif new is not None:
            self.beginInsertRows(_TOP, new, new)
            self.ids.insert(new, conversation)
            self.endInsertRows()
        self.reordered.emit()

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.ids)

    def marks(self, index: Index) -> list[tuple[str, str, str]]:
        """Each an icon, its colour and its meaning."""
        info = self._state.conversations.get(self.ids[index.row()])
        marks = [("bolt", colours().yolo, tr("Yolo"))] if info and info.yolo else []
        if info and self._state.requests(info.id):
            marks.append(("warning", colours().danger, tr("Waiting for you")))
        elif info and info.busy:
            marks.append(("busy", colours().accent, tr("Working…")))
        return marks

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        if role not in (Role.DisplayRole, Role.EditRole, Role.AccessibleTextRole, Role.ToolTipRole):
            return None
        if not index.isValid() or not (info := self._state.conversations.get(self.ids[index.row()])):
            return None
        if role == Role.EditRole:
            return info.title
        title = one_line(title_of(info)[:200])
        if role == Role.DisplayRole:
            return title
        facts = [title, *(meaning for _, _, meaning in self.marks(index))]
        return tooltip_html("\n".join([*facts, info.workspace])) if role == Role.ToolTipRole else ", ".join(facts)

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if (title := str(value).strip()) and title != self.data(index, Role.EditRole):
            self._state.bridge.send(commands.Rename(self.ids[index.row()], title))
        return False


class ConversationDelegate(QStyledItemDelegate):
    def __init__(self, conversations: ConversationList, view: QWidget) -> None:
        super().__init__(view)
        self._conversations, self._view = conversations, view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(80, self._view.fontMetrics().height() + 20)

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        editor = super().createEditor(parent, option, index)
        editor.setAccessibleName(tr("Title"))
        return editor

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        super().setEditorData(editor, index)
        # Not before now: the view has added its own filter, and the last one added sees a key first.
        if not editor.findChild(ImeComposition):
            ImeComposition(editor)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        state, colour = QStyle.StateFlag, colours()
        box = option.rect.adjusted(1, 1, -1, -1)
        is_hovered = bool(option.state & state.State_MouseOver)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & (state.State_Selected | state.State_MouseOver | state.State_HasFocus):
            painter.setPen(QColor(colour.accent) if option.state & state.State_HasFocus else Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colour.border if option.state & state.State_Selected else colour.hover))
            painter.drawRoundedRect(box, 7, 7)
        icons = [(name, icon_colour) for name, icon_colour, _ in self._conversations.marks(index)]
        room = box.adjusted(10, 0, -8, 0)
        for name, icon_colour in [("more", colour.text)] * is_hovered + icons:
            glyph(name, icon_colour).paint(painter, QRect(room.right() - 15, room.center().y() - 7, 16, 16))
            room.adjust(0, 0, -21, 0)
        painter.setPen(QColor(colour.text))
        title = self._view.fontMetrics().elidedText(index.data() or "", Qt.TextElideMode.ElideRight, room.width())
        painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, title)
        painter.restore()
