"""A conversation on the real runtime, driven as a surface drives it."""

import queue

from tests.support.model_server import calls
from yologate.protocol.commands import Answer, Open, Review, Say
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

    def park(self, model, *wanted):
        """Has the model make these calls, and puts their request off."""
        model.script(calls(*wanted))
        ask = self.say("go")
        assert self.answer(ask, False, later=True) is None
        return ask

    def parked(self):
        return [request for group in self.send(Review()) for request in group.requests]

    def settle(self):
        event = self.until(Ask, Idle)
        return event if isinstance(event, Ask) else None

    def of(self, kind):
        return [event for event in self.seen if isinstance(event, kind)]

    @property
    def statuses(self):
        return [result.status for result in self.of(Result)]


def effects(ask):
    return [effect for call in ask.calls for effect in call.effects]


def prose(topic):
    return "".join(f"Line {number} about {topic} and {topic[::-1]}{number * 37}.\n" for number in range(12))


def write(root, **files):
    """Each name has `__` for a slash and `_` for a dot."""
    for name, text in files.items():
        path = root / name.replace("__", "/").replace("_", ".")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def contents(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def shell(command, **more):
    return "shell", {"command": command, **more}


def write_file(path, content):
    return "write_file", {"path": path, "content": content}
