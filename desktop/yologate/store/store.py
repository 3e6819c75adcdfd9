"""Everything that Yologate keeps in SQLite."""

from yologate.store.action_log import ActionLog
from yologate.store.conversation_facts import ConversationFacts
from yologate.store.conversations import ConversationStore
from yologate.store.database import Database
from yologate.store.history import HistoryStore
from yologate.store.open_calls import OpenCalls
from yologate.store.parked import ParkedStore
from yologate.store.permissions import PermissionStore
from yologate.store.routing import RoutingStore
from yologate.store.usage import UsageStore


class Store:
    def __init__(self) -> None:
        self.database = Database()
        self.conversations = ConversationStore(self.database)
        self.history = HistoryStore(self.database)
        self.routing = RoutingStore(self.database)
        self.calls = OpenCalls(self.database)
        self.parked = ParkedStore(self.database)
        self.permissions = PermissionStore(self.database)
        self.log = ActionLog(self.database)
        self.usage = UsageStore(self.database)
        self.transaction = self.database.transaction
        self.close = self.database.close

    def facts(self, conversation: str) -> ConversationFacts:
        return ConversationFacts(self.database, conversation)
