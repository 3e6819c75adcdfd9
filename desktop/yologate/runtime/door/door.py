"""The only way in which a tool runs."""

import asyncio
import copy
import dataclasses
import secrets
from collections.abc import Sequence

from yologate.host.language import tr
from yologate.protocol.events import Notice
from yologate.runtime.door.background import Background
from yologate.runtime.door.batch import Batch, Passed
from yologate.runtime.door.bench import Caller, open_bench
from yologate.runtime.door.call import Call
from yologate.runtime.door.questions import Denials
from yologate.runtime.door.results import UNTOLD, record, result_of
from yologate.runtime.services import Services

# Of one result, in characters.
MAX_OUTPUT = 24_000


class Door:
    """Serves one turn."""

    def __init__(self, services: Services, conversation: str, background: Background, caller: Caller) -> None:
        self._services, self._conversation, self._background, self._caller = services, conversation, background, caller
        self._turn = caller.agent_turn or secrets.token_hex(6)
        self.denials: Denials = []

    def for_reader(self, name: str) -> "Door":
        """One for a subagent. Its calls are part of this turn, for undo and for what was denied."""
        door = copy.copy(self)
        door._caller = dataclasses.replace(self._caller, reader=name)
        return door

    def receive(self, calls: Sequence[Call]) -> None:
        """From here on each call gets a result, also after a crash."""
        for call in calls:
            call.record = call.record._replace(model_id=UNTOLD) if self._caller.reader else call.record
            self._services.store.calls.add(call.record)

    async def pass_through(self, calls: Sequence[Call], output_limit: int = MAX_OUTPUT) -> list[Passed]:
        """Takes calls that it has received."""
        services = self._services
        try:
            bench = await asyncio.to_thread(open_bench, services, self._conversation, self._turn, self._caller)
        except BaseException as error:
            for call in calls:
                result = result_of(call.record, "skipped", f"{tr('Not run.')} {error}".strip())
                services.hub.publish(record(services.store, call.record, result, "gate"))
            raise
        for text in services.workspaces.take_notices(bench.workspace):
            services.hub.keep(Notice(text, conversation=self._conversation))
        return await Batch(bench, self._background, self.denials, output_limit).run(calls)
