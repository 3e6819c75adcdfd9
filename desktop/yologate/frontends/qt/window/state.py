"""The window's copy of the runtime's state. Only events and the answers to commands change it."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal
from shiboken6 import isValid

from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.tray_status import RECOUNT_MS, apply_event
from yologate.frontends.qt.widgets.timers import soon
from yologate.protocol import commands
from yologate.protocol.commands import Command, R
from yologate.protocol.events import (
    Answered,
    Ask,
    Busy,
    Changed,
    Configured,
    Event,
    Idle,
    Listed,
    Mode,
    Parked,
    Removed,
    Reset,
)
from yologate.protocol.records import Conversation, SavedModel
from yologate.protocol.settings import ModelSettings


class OpenRequests:
    """One widget's commands that await an answer. Answers are dropped once the widget is gone, or after `forget`."""

    def __init__(self, owner: QObject, bridge: RuntimeBridge) -> None:
        self._owner, self._bridge = owner, bridge
        self._generation = 0

    def forget(self) -> None:
        self._generation += 1

    def ask(
        self, command: Command[R], then: Callable[[R], object], otherwise: Callable[[str], object] | None = None
    ) -> None:
        generation = self._generation

        def wanted() -> bool:
            return generation == self._generation and isValid(self._owner)

        self._bridge.send(
            command,
            lambda answer: wanted() and then(answer),
            lambda message: (otherwise if otherwise and wanted() else self._bridge.failed.emit)(message),
        )


class WindowState(QObject):
    # The whole state has been fetched afresh.
    loaded = Signal()
    # The id of a conversation whose title, folder, mode, turn or requests changed, or that is gone.
    changed = Signal(str)
    # One of `model`, `is_set_up`, `saved_models` and `is_setting_up` changed.
    model_changed = Signal()
    # A set-up ended, with its error or with nothing.
    set_up = Signal(str)
    parked_changed = Signal()
    review_wanted = Signal()

    def __init__(self, bridge: RuntimeBridge, parent: QObject) -> None:
        super().__init__(parent)
        self.bridge = bridge
        self.conversations: dict[str, Conversation] = {}
        self.pending: dict[str, Ask] = {}
        self.parked = 0
        # The default, unless that is an agent.
        self.model: ModelSettings | None = None
        self.saved_models: list[SavedModel] = []
        self.is_set_up = self.is_setting_up = False
        self._commands = OpenRequests(self, bridge)
        self._recount = soon(self, lambda: self._commands.ask(commands.GetOverview(0), self._take_count), RECOUNT_MS)
        bridge.happened.connect(self._on_event)

    def load(self) -> None:
        self._commands.ask(commands.GetOverview(), self._on_overview)

    def add_conversations(self, conversations: list[Conversation]) -> None:
        self.conversations.update((each.id, each) for each in conversations)

    def requests(self, conversation: str) -> list[Ask]:
        return [ask for ask in self.pending.values() if ask.conversation == conversation]

    def add_model(self, command: commands.UseModel | commands.UseAgent) -> None:
        self.is_setting_up = True
        self.model_changed.emit()
        self._commands.ask(command, lambda _: self._end_set_up(""), self._end_set_up)

    def _end_set_up(self, error: str) -> None:
        self.is_setting_up = False
        self.model_changed.emit()
        self.set_up.emit(error)

    def _on_overview(self, overview: commands.Overview) -> None:
        self.conversations = {each.id: each for each in overview.conversations}
        self.pending = {ask.id: ask for ask in overview.pending if isinstance(ask, Ask)}
        self._take_model(overview)
        self._take_count(overview)
        self.loaded.emit()

    def _take_count(self, overview: commands.Overview) -> None:
        self.parked = overview.parked
        self.parked_changed.emit()

    def _take_model(self, overview: commands.Overview) -> None:
        self.model, self.is_set_up = overview.model, overview.is_set_up
        self.model_changed.emit()
        self._commands.ask(commands.ListSavedModels(), self._take_saved_models)

    def _take_saved_models(self, saved: list[SavedModel]) -> None:
        self.saved_models = saved
        self.model_changed.emit()

    def _on_event(self, event: Event) -> None:
        match event:
            case Ask() | Answered() | Parked() | Mode() | Busy() | Idle() | Listed() | Removed():
                apply_event(self.conversations, self.pending, event)
                self.changed.emit(event.info.id if isinstance(event, Listed) else event.conversation)
            case Configured():
                # The environment may name a model in place of the one in the settings.
                self._commands.ask(commands.GetOverview(recent=0), self._take_model)
            case Changed("parked") if not self._recount.isActive():
                self._recount.start()
            case Reset() | Changed("conversations"):
                self.load()
