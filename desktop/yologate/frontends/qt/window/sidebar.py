"""The list of conversations, with new, search, rename and remove."""

from functools import partial

from PySide6.QtCore import QModelIndex, QPoint, Qt, Signal
from PySide6.QtGui import QCursor, QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QListView, QMenu

from yologate.frontends.qt.ime_composition import ImeComposition
from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.widgets.basic import ENTER_KEYS, Button, Indicator, label, tell
from yologate.frontends.qt.widgets.layout import SPRING, across, down, frame, lay
from yologate.frontends.qt.window.attachments import save_as
from yologate.frontends.qt.window.conversation_list import ConversationDelegate, ConversationList
from yologate.frontends.qt.window.extensions import SidebarPage, extensions
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.wording import title_of
from yologate.frontends.views.review_display import parked_count
from yologate.protocol import commands
from yologate.text.formatting import one_line
from yologate.text.translation import tr

# The end of a row, where a click opens its menu.
_MENU_WIDTH = 30


class Sidebar(QFrame):
    chosen = Signal(str)
    wants_new = Signal()
    wants_settings = Signal()
    wants_page = Signal(str)

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        styled(self, kind="sidebar")
        self._state = state
        self._current = self._to_remove = ""
        self.conversations = ConversationList(state, self)
        new = Button(tr("New conversation"), self.wants_new.emit, "row", "plus")
        new.setToolTip("Ctrl+N")
        self.search = styled(QLineEdit(placeholderText=tr("Search"), clearButtonEnabled=True), kind="search")
        self.search.setAccessibleName(tr("Search the conversations"))
        ImeComposition(self.search)
        self.search.textChanged.connect(self.conversations.search)
        self._nothing = label(tr("No conversation has that in its title."), tone="muted")
        self._nothing.setContentsMargins(10, 4, 10, 4)
        self.view = self._make_view()
        self._question = label()
        self._keep = Button(tr("Keep"), self._end_question)
        buttons = across(self._keep, Button(tr("Remove"), self._remove, "danger"))
        self._confirmation = frame(down(self._question, buttons), "card", x=10, y=10)
        self.settings = Indicator(tr("Settings"), self.wants_settings.emit, "row", "settings")
        self.settings.setToolTip("Ctrl+,")
        review = Indicator(tr("Parked requests"), partial(self.wants_page.emit, "review"), "row", "pause")
        self._count = label(kind="badge", tone="accent")
        lay(review, across(SPRING, self._count), 8)
        self.pages = {"review": review} | {
            it.name: Indicator(it.title, partial(self.wants_page.emit, it.name), "row", it.glyph)
            for it in extensions(SidebarPage)
        }
        self._menu = QMenu(self)
        self._menu.addAction(tr("Rename") + "\tF2", lambda: self.view.edit(self.view.currentIndex()))
        self._menu.addAction(tr("Export…"), self._export)
        self._menu.addAction(tr("Remove…") + "\tDel", self._ask_to_remove)
        pages = down(*self.pages.values(), self.settings, gap=0)
        lay(self, down(new, self.search, self._nothing, self.view, self._confirmation, pages), 8, 10)
        self._nothing.hide()
        self._confirmation.hide()
        self.conversations.reordered.connect(self._draw)
        state.parked_changed.connect(self._draw_count)
        self._draw_count()

    def _draw_count(self) -> None:
        tell(self._count, f"{self._state.parked:,}" if self._state.parked else "")
        self.pages["review"].setAccessibleDescription(parked_count(self._state.parked))

    def _make_view(self) -> QListView:
        view = styled(QListView(uniformItemSizes=True), kind="bare")
        view.setMouseTracking(True)
        view.setAccessibleName(tr("Conversations"))
        view.setModel(self.conversations)
        view.setItemDelegate(ConversationDelegate(self.conversations, view))
        view.setEditTriggers(QListView.EditTrigger.EditKeyPressed | QListView.EditTrigger.DoubleClicked)
        view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        view.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(self._offer_menu)
        view.clicked.connect(self._clicked)
        return view

    def mark(self, conversation: str) -> None:
        self._current = conversation
        self._select()

    def neighbour(self, by: int) -> str:
        ids = self.conversations.ids
        place = ids.index(self._current) + by if self._current in ids else 0
        return ids[place % len(ids)] if ids else ""

    def _select(self) -> None:
        if self._current in self.conversations.ids:
            self.view.setCurrentIndex(self.conversations.index(self.conversations.ids.index(self._current)))
        else:
            self.view.clearSelection()

    def _draw(self) -> None:
        self._nothing.setVisible(bool(self.search.text()) and not self.conversations.ids)
        if not self.view.selectedIndexes():
            self._select()

    def _current_id(self) -> str:
        index = self.view.currentIndex()
        return self.conversations.ids[index.row()] if index.isValid() else ""

    def _clicked(self, index: QModelIndex) -> None:
        point = self.view.viewport().mapFromGlobal(QCursor.pos())
        if self.view.visualRect(index).contains(point) and point.x() > self.view.viewport().width() - _MENU_WIDTH:
            self._offer_menu(point)
        else:
            self.chosen.emit(self._current_id())

    def _offer_menu(self, point: QPoint) -> None:
        if self.view.indexAt(point).isValid():
            self._menu.popup(self.view.viewport().mapToGlobal(point))

    def _export(self) -> None:
        def save(text: str) -> None:
            save_as(self, "conversation.json", lambda path: path.write_text(text, encoding="utf-8"), bridge.failed.emit)

        bridge = self._state.bridge
        OpenRequests(self, bridge).ask(commands.Export(self._current_id()), save)

    def _ask_to_remove(self) -> None:
        if info := self._state.conversations.get(self._current_id()):
            self._to_remove = info.id
            question = tr("Remove “{title}” for good? Its files stay.", title=one_line(title_of(info), 40))
            self._question.setText(question)
            self._keep.setAccessibleDescription(question)
            self._confirmation.show()
            self._keep.setFocus()

    def _remove(self) -> None:
        self._state.bridge.send(commands.RemoveConversation(self._to_remove))
        self._end_question()

    def _end_question(self) -> None:
        self.view.setFocus()
        self._confirmation.hide()
        self._select()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key == Qt.Key.Key_Escape and self._confirmation.isVisible():
            self._end_question()
        elif key == Qt.Key.Key_Escape:
            self.search.clear()
            self.chosen.emit(self._current)
        elif self.search.hasFocus() and key in (*ENTER_KEYS, Qt.Key.Key_Down) and self.conversations.ids:
            self.view.setFocus()
            self.view.setCurrentIndex(self.conversations.index(0))
            if key in ENTER_KEYS:
                self.chosen.emit(self._current_id())
        elif self.view.hasFocus() and key in ENTER_KEYS:
            self.chosen.emit(self._current_id())
        elif self.view.hasFocus() and key in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._ask_to_remove()
        else:
            super().keyPressEvent(event)
