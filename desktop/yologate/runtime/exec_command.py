"""`yologate exec`: one command through the approval pipeline."""

from yologate.approval.call_context import Caller
from yologate.approval.event_bus import EventBus
from yologate.approval.external_calls import NO_TIME_LIMIT
from yologate.conversation.opening import add_conversation
from yologate.conversation.sessions import Sessions
from yologate.conversation.titles import title_from
from yologate.protocol.commands import Exec, Executed
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Mode
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.tools.shell import Shell


async def execute(store: Store, bus: EventBus, sessions: Sessions, command: Exec) -> Executed:
    if store.conversations.find(id := command.conversation):
        raise YologateError(tr("The conversation {id} exists already.", id=id))
    title = title_from(f"exec: {command.command}")
    add_conversation(store, bus, id, command.workspace, title, transient=True, further=command.folders)
    try:
        if command.yolo:
            store.conversations.start_yolo(id, None, for_task=False)
            bus.publish(Mode(True, conversation=id))
        session = sessions.get(id)
        caller = Caller(command.environment, command.attended, wants_all_output=True, can_park=False)
        passed = await session.perform(lambda: session.use(Shell(command.command, NO_TIME_LIMIT), caller))
    finally:
        stopped = await sessions.remove(id)
    result = passed.result
    if result.status in ("denied", "refused"):
        reasons = " ".join(dict.fromkeys(effect.reason for effect in result.effects if effect.kind != "run"))
        why = f"{result.headline}. {reasons}".strip()
        return Executed("held" if result.status == "denied" else "refused", result.kinds, None, "", why)
    if result.exit_code is None:
        return Executed("refused", [], None, "", passed.output)
    notice = "\n".join([tr("What the command left running cannot outlive exec."), *stopped]) if stopped else ""
    return Executed("ran", result.kinds, result.exit_code, passed.output, notice=notice)
