"""One of our adapters on a thread of its own, with an inbox that only collects."""

import asyncio
import queue

from tests.support.channels.server import PATIENCE, LoopThread
from yologate.frontends.channels.adapter import Card, CardButton, CredentialsError
from yologate.frontends.channels.registry import CHANNELS

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(17)
BUTTONS = (CardButton("allow", "Allow", "primary"), CardButton("refuse", "Refuse", "danger"))
CARD = Card("k3y_-" + "x" * 27, "Delete 2 files", "a.txt\nb.txt", BUTTONS)


class Bot(LoopThread):
    """Any method of `ChannelAdapter` can be called on it, and waits for its answer."""

    def __init__(self, name, account):
        self.adapter = CHANNELS[name].adapter(account)
        self.events = queue.Queue()
        # "connected", or an error.
        self.states = queue.Queue()
        self.failures_to_store = 0
        self.tickers = set()
        self._listening = None

    def __getattr__(self, name):
        return lambda *arguments: self.run(getattr(self.adapter, name)(*arguments))

    async def _start(self):
        pass

    async def _stop(self):
        if self._listening:
            self._listening.cancel()
            await asyncio.wait([self._listening])
        await self.adapter.close()
        assert not self._listening or self._listening.cancelled() or self._listening.result() is None

    def listen(self):
        async def stay():
            try:
                await self.adapter.listen(self)
            except CredentialsError as error:
                self.states.put(error)

        async def start():
            self._listening = asyncio.create_task(stay())

        self.run(start())
        return self.next_state()

    def next_event(self):
        return self.events.get(timeout=PATIENCE)

    def next_state(self):
        return self.states.get(timeout=PATIENCE)

    async def receive(self, message):
        if self.failures_to_store:
            self.failures_to_store -= 1
            raise OSError("The disk is full")
        self.events.put(message)

    async def click(self, click):
        await self.receive(click)
        return "Noted"

    def may_tick(self, click):
        return click.sender in self.tickers

    def connected(self):
        self.states.put("connected")

    def disconnected(self, error):
        self.states.put(error)
