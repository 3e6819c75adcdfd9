"""The window: the list of conversations beside a chat, the set-up page, the review or the settings."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.widgets.basic import Banner, shortcut
from yologate.frontends.qt.widgets.layout import across, down, empty, frame, lay
from yologate.frontends.qt.widgets.timers import soon
from yologate.frontends.qt.window.chat_page import ChatPage
from yologate.frontends.qt.window.extensions import Page, SidebarPage, extensions
from yologate.frontends.qt.window.review_page import ReviewPage
from yologate.frontends.qt.window.settings.page import SettingsPage
from yologate.frontends.qt.window.setup_page import SetUpPage
from yologate.frontends.qt.window.sidebar import Sidebar
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.protocol import commands, events
from yologate.protocol.records import Conversation
from yologate.text.translation import current_language

_SIDEBAR_WIDTH = 240
# Narrower than this, the list and the page take turns.
_WIDE = 720
_USUAL_SIZE = QSize(1040, 740)


class MainWindow(QWidget):
    """Its widgets are made when it is first shown, and again when the language changes."""

    def __init__(self, bridge: RuntimeBridge) -> None:
        super().__init__()
        self.setWindowTitle("Yologate")
        self.setMinimumSize(420, 420)
        self.resize(self.screen().availableSize().boundedTo(_USUAL_SIZE))
        self.state = WindowState(bridge, self)
        self.conversation = ""
        self.page: str = "chat"
        self._opening = OpenRequests(self, bridge)
        self._wanted = ""
        self._drafts: dict[str, str] = {}
        self._problems: list[str] = []
        # That of the widgets; empty while there are none.
        self._language = ""
        self._is_loaded = False
        self._is_wide = self._wants_sidebar = True
        self._root = down()
        lay(self, self._root)
        self._language_timer = soon(self, self._rebuild_for_language)
        self.state.loaded.connect(self._on_loaded)
        self.state.changed.connect(self._changed)
        self.state.set_up.connect(self._set_up)
        self.state.review_wanted.connect(partial(self._show_page, "review"))
        bridge.happened.connect(self._on_event)
        bridge.failed.connect(self._failed)
        shortcut(self, "Ctrl+N", self._new)
        shortcut(self, "Ctrl+F", self._search)
        shortcut(self, "Ctrl+B", self._toggle_sidebar)
        shortcut(self, "Ctrl+,", partial(self._show_page, "settings"))
        shortcut(self, "Ctrl+W", self.close)
        shortcut(self, "Ctrl+PgUp", lambda: self._open(self.sidebar.neighbour(-1)))
        shortcut(self, "Ctrl+PgDown", lambda: self._open(self.sidebar.neighbour(1)))

    def present(self, conversation: str = "") -> None:
        """Comes to the front, on this conversation if one is given."""
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()
        if conversation and self._is_loaded:
            self._open(conversation)
        elif conversation:
            self._wanted = conversation

    def present_review(self) -> None:
        self.present()
        self._show_page("review")

    def is_showing(self, conversation: str) -> bool:
        """Whether a request in this conversation would be visible."""
        is_open = self.isVisible() and not self.isMinimized() and conversation == self.conversation
        return is_open and self.chat.transcript.isVisible()

    def set_problems(self, problems: list[str]) -> None:
        if problems != self._problems and self._language:
            self._problem_banner.say("\n".join(problems))
        self._problems = list(problems)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._language:
            self._build()
        if not self._is_loaded:
            self.state.load()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._is_wide != (self.width() >= _WIDE):
            self._is_wide = self._wants_sidebar = not self._is_wide
            if self._language:
                self._draw_sidebar()

    def _build(self) -> None:
        self._language = current_language()
        self.sidebar = Sidebar(self.state)
        self.sidebar.chosen.connect(self._open)
        self.sidebar.wants_new.connect(self._new)
        self.sidebar.wants_settings.connect(partial(self._show_page, "settings"))
        self.sidebar.wants_page.connect(self._show_page)
        self._problem_banner, self._failure_banner = Banner("yolo", "square"), Banner("danger", "square")
        self.chat = ChatPage(self.state, self._drafts, self._toggle_sidebar)
        self.chat.wants_model.connect(self._add_model)
        self.chat.composer.sent.connect(self._failure_banner.hide)
        self._pages: dict[str, QWidget] = {"chat": self.chat}
        self._stack = QStackedWidget()
        self._stack.addWidget(self.chat)
        self._main = frame(down(self._problem_banner, self._failure_banner, self._stack, gap=0))
        self._root.addWidget(inside := frame(across(self.sidebar, self._main, gap=0)))
        self._problem_banner.say("\n".join(self._problems))
        self._show_page(self.page)
        inside.show()

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Configured):
            # By then the new language has been chosen.
            self._language_timer.start()

    def _rebuild_for_language(self) -> None:
        if self._language not in ("", current_language()):
            self.chat.composer.keep_draft()
            empty(self._root)
            self._build()
            self.sidebar.conversations.search("")
            self._draw_conversation()

    def _failed(self, message: str) -> None:
        if self.isVisible():
            self._failure_banner.say(message)

    def _make_page(self, page: str) -> QWidget:
        to_chat = partial(self._show_page, "chat")
        makers: dict[str, Callable[[WindowState], Page]] = {"settings": SettingsPage, "review": ReviewPage}
        if make := (makers | {it.name: it.make for it in extensions(SidebarPage)}).get(page):
            made = make(self.state)
            made.closed.connect(to_chat)
            made.wants_conversation.connect(self._open)
            return made
        set_up = SetUpPage(self.state)
        set_up.skipped.connect(to_chat)
        set_up.wants_demo.connect(lambda: self._opening.ask(commands.StartDemo(), self._show))
        return set_up

    def _page(self, page: str) -> QWidget:
        if page not in self._pages:
            self._pages[page] = self._make_page(page)
            self._stack.addWidget(self._pages[page])
        return self._pages[page]

    def _show_page(self, page: str) -> None:
        self.page = page
        self._failure_banner.hide()
        self._stack.setCurrentWidget(self._page(page))
        self.sidebar.settings.setChecked(page == "settings")
        for name, button in self.sidebar.pages.items():
            button.setChecked(name == page)
        self._wants_sidebar &= self._is_wide
        self._draw_sidebar()
        self._focus_page()
        if page == "chat" and self._is_loaded and not self.conversation:
            self._open_latest()

    def _add_model(self) -> None:
        if self.state.is_set_up and isinstance(settings := self._page("settings"), SettingsPage):
            # First, since showing the general section would have the model answer.
            settings.offer_new_model()
        self._show_page("settings" if self.state.is_set_up else "setup")

    def _draw_sidebar(self) -> None:
        is_shown = self._wants_sidebar and self.page != "setup"
        self.sidebar.setMinimumWidth(_SIDEBAR_WIDTH)
        self.sidebar.setMaximumWidth(_SIDEBAR_WIDTH if self._is_wide else _WIDE)
        self.sidebar.setVisible(is_shown)
        self._main.setVisible(self._is_wide or not is_shown)

    def _toggle_sidebar(self) -> None:
        self._wants_sidebar = not self._wants_sidebar
        self._draw_sidebar()
        if self.sidebar.isVisible():
            self.sidebar.view.setFocus()
        else:
            self._focus_page()

    def _focus_page(self) -> None:
        (self.chat.composer if self.page == "chat" else self._pages[self.page]).setFocus()

    def _search(self) -> None:
        self._wants_sidebar = True
        self._draw_sidebar()
        self.sidebar.search.setFocus()

    def _on_loaded(self) -> None:
        is_first, self._is_loaded = not self._is_loaded, True
        self.sidebar.conversations.search(self.sidebar.search.text())
        wanted, self._wanted = self._wanted, ""
        if wanted:
            self._open(wanted)
        elif self.conversation:
            self._opening.ask(commands.Open(self.conversation), self._select)
        elif is_first and self.page != "review" and not self.state.is_set_up and not self.state.pending:
            self._show_page("setup")
        elif self.page == "chat":
            self._open_latest()

    def _set_up(self, error: str) -> None:
        if not error and self.page == "setup":
            self._show_page("chat")

    def _changed(self, conversation: str) -> None:
        if conversation == self.conversation and conversation not in self.state.conversations:
            self.conversation = ""
            self.chat.composer.box.clear()
            self._open_latest()

    def _open_latest(self) -> None:
        """Above all, one that waits for an answer."""
        known = self.state.conversations.values()
        latest = max(known, key=lambda it: (bool(self.state.requests(it.id)), it.updated), default=None)
        self._opening.forget()
        if latest:
            self._select(latest)
        else:
            self._opening.ask(commands.Open(), self._select)

    def _new(self) -> None:
        now = self.state.conversations.get(self.conversation)
        self.sidebar.search.clear()
        if now and not now.yolo and self.chat.transcript.is_blank():
            self._open(now.id)
        else:
            self._opening.forget()
            self._opening.ask(commands.Open(), self._show)

    def _open(self, conversation: str) -> None:
        self._opening.forget()
        if known := self.state.conversations.get(conversation):
            self._show(known)
        elif conversation:
            self._opening.ask(commands.Open(conversation), self._show)

    def _show(self, conversation: Conversation) -> None:
        if conversation.id != self.conversation:
            self._select(conversation)
        self._show_page("chat")
        self.chat.show_latest()

    def _select(self, conversation: Conversation) -> None:
        # An event that came before this answer is no older than it.
        self.state.conversations.setdefault(conversation.id, conversation)
        self.conversation = conversation.id
        self._draw_conversation()

    def _draw_conversation(self) -> None:
        if self.conversation:
            self.chat.open(self.conversation)
            self.sidebar.mark(self.conversation)
