"""A conversation on the real runtime, driven as a surface drives it."""

import queue

from yologate.protocol.commands import Answer, Open, Say
from yologate.protocol.events import Ask, Idle, Result

WAIT_SECONDS = 30


class Chat:
    def __init__(self, link, workspace, id="main"):
        self.link, self.id, self.root = link, id, workspace
        self.seen = []
        self._arrived = queue.Queue()
        link.watch(self._arrived.put, id)
        self.send(Open(id, str(workspace)))

    def send(self, command):
        return self.link.send(command).result(WAIT_SECONDS)

    def until(self, *kinds):
        """The next event of one of these kinds."""
        while True:
            self.seen.append(event := self._arrived.get(timeout=WAIT_SECONDS))
            if isinstance(event, kinds):
                return event

    def tell(self, text):
        self.send(Say(self.id, text, "test"))

    def say(self, text):
        """The request that it leads to, or None once the conversation is idle."""
        self.tell(text)
        return self.settle()

    def answer(self, ask, approve, **more):
        assert self.send(Answer(ask.id, approve, via="test", **more))
        return self.settle()

    def settle(self):
        event = self.until(Ask, Idle)
        return event if isinstance(event, Ask) else None

    def of(self, kind):
        return [event for event in self.seen if isinstance(event, kind)]

    @property
    def statuses(self):
        return [result.status for result in self.of(Result)]
