"""The only way in which a tool runs."""

import asyncio
import copy
import dataclasses
import secrets
from collections.abc import Sequence

from yologate.approval.background_commands import BackgroundCommands
from yologate.approval.batch import Batch, CallResult
from yologate.approval.call import PendingCall
from yologate.approval.call_context import Caller, open_bench
from yologate.approval.confirmation import Denials
from yologate.approval.result_log import UNTOLD, record, result_of
from yologate.protocol.events import Notice
from yologate.runtime.services import Services
from yologate.text.translation import tr

# Of one result, in characters.
MAX_OUTPUT = 24_000


class ToolExecutor:
    """Serves one turn."""

    def __init__(self, services: Services, conversation: str, background: BackgroundCommands, caller: Caller) -> None:
        self._services, self._conversation, self._background, self._caller = services, conversation, background, caller
        self._turn = caller.agent_turn or secrets.token_hex(6)
        self.denials: Denials = []

    def for_reader(self, name: str) -> "ToolExecutor":
        """One for a subagent. Its calls are part of this turn, for undo and for what was denied."""
        door = copy.copy(self)
        door._caller = dataclasses.replace(self._caller, reader=name)
        return door

    def receive(self, calls: Sequence[PendingCall]) -> None:
        """From here on each call gets a result, also after a crash."""
        for call in calls:
            call.record = call.record._replace(model_id=UNTOLD) if self._caller.reader else call.record
            self._services.store.calls.add(call.record)

    async def pass_through(self, calls: Sequence[PendingCall], output_limit: int = MAX_OUTPUT) -> list[CallResult]:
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
