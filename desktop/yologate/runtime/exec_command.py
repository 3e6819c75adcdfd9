"""`yologate exec`: one command through the approval pipeline."""

from yologate.approval.call_context import Caller
from yologate.approval.event_bus import EventBus
from yologate.approval.external_calls import NO_TIME_LIMIT
from yologate.conversation.session import Session
from yologate.protocol.commands import Exec, Executed
from yologate.protocol.events import Mode
from yologate.store.store import Store
from yologate.tools.shell import Shell


async def execute(store: Store, bus: EventBus, session: Session, command: Exec) -> Executed:
    if command.yolo:
        store.conversations.start_yolo(session.id, None, for_task=False)
        bus.publish(Mode(True, conversation=session.id))
    caller = Caller(command.environment, command.attended, wants_all_output=True)
    passed = await session.perform(lambda: session.use(Shell(command.command, NO_TIME_LIMIT), caller))
    result = passed.result
    if result.status in ("denied", "refused"):
        reasons = " ".join(dict.fromkeys(effect.reason for effect in result.effects if effect.kind != "run"))
        why = f"{result.headline}. {reasons}".strip()
        return Executed("held" if result.status == "denied" else "refused", result.kinds, None, "", why)
    if result.exit_code is None:
        return Executed("refused", [], None, "", passed.output)
    return Executed("ran", result.kinds, result.exit_code, passed.output)
