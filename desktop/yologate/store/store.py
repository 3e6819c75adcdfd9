"""Everything that Yologate keeps in SQLite."""

from yologate.store.calls import Calls
from yologate.store.conversations import Conversations
from yologate.store.database import Database
from yologate.store.facts import Facts
from yologate.store.history import History
from yologate.store.log import Log


class Store:
    def __init__(self) -> None:
        self._database = Database()
        self.conversations = Conversations(self._database)
        self.history = History(self._database)
        self.calls = Calls(self._database)
        self.log = Log(self._database)
        self.transaction = self._database.transaction
        self.close = self._database.close

    def facts(self, conversation: str) -> Facts:
        return Facts(self._database, conversation)
