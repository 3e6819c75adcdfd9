"""Everything that Yologate keeps in SQLite."""

from yologate.store.calls import Calls
from yologate.store.conversations import Conversations
from yologate.store.database import Database
from yologate.store.facts import Facts
from yologate.store.history import History
from yologate.store.log import Log
from yologate.store.usage import UsageStore


class Store:
    def __init__(self) -> None:
        self.database = Database()
        self.conversations = Conversations(self.database)
        self.history = History(self.database)
        self.calls = Calls(self.database)
        self.log = Log(self.database)
        self.usage = UsageStore(self.database)
        self.transaction = self.database.transaction
        self.close = self.database.close

    def facts(self, conversation: str) -> Facts:
        return Facts(self.database, conversation)
