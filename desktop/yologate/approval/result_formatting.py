"""From a call's outcome to its result: redacted, cut to fit the model, and with the whole saved if it was cut."""

import dataclasses
import logging

from msgspec.structs import replace

from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.predicted_effects import access_of
from yologate.approval.result_log import clip, message_of, record, redacted, result_of
from yologate.platform.threads import to_the_end
from yologate.policy.fetch_rules import urls_in
from yologate.protocol.events import Event, Result
from yologate.protocol.model import Message
from yologate.protocol.records import Status
from yologate.tools.saved_output import save_output
from yologate.tools.shown_ranges import GLIMPSE
from yologate.tools.tool import ToolOutcome

# Less text than this is not worth a thread.
SMALL_OUTPUT = 4096


@dataclasses.dataclass(frozen=True)
class CallResult:
    result: Result
    # Redacted, but not trimmed to fit the model.
    output: str
    # What the model that made the call is told.
    message: Message


class ResultFormatter:
    def __init__(self, context: CallContext, output_limit: int) -> None:
        self._context, self._limit = context, output_limit

    async def prepare(self, call: PendingCall, outcome: ToolOutcome) -> ToolOutcome:
        """Hides its secrets, notes the addresses that it gives, and saves it if it is too long."""
        context, gives = self._context, outcome.gives

        def work() -> ToolOutcome:
            text = context.redactor.but(access_of(call.approved).read).redact(outcome.text)
            if gives and (given := [url for url in urls_in(text) if gives(url)]):
                context.facts.add("url", given)
            is_for_our_model = not context.caller.agent_turn and not context.caller.wants_all_output
            where = self._save(text, outcome.trimmed) if len(text) > self._limit and is_for_our_model else ""
            return dataclasses.replace(outcome, text=text, where_saved=where)

        return work() if len(outcome.text) < SMALL_OUTPUT else await to_the_end(work)

    def _save(self, text: str, has_gap: bool) -> str:
        try:
            # A yes to a secret was for that one result.
            path = save_output(self._context.conversation, self._context.redactor.redact(text))
        except OSError as error:
            logging.warning("A long result could not be saved: %s", error)
            return "[The whole output could not be saved.]"
        count = text.rstrip("\n").count("\n") + 1
        which = f"It was too long to keep whole. {count}" if has_gap else f"All {count}"
        return f"[{which} lines are saved in {path} for read_file and search_files.]"

    def record(
        self, call: PendingCall, status: Status, outcome: ToolOutcome, saved_question: bool
    ) -> tuple[CallResult, Event]:
        """With the result as it is kept, to be published."""
        context, output = self._context, outcome.text
        is_cut = len(output) > self._limit
        shown_call = call.record._replace(summary=context.redactor.redact(call.record.summary))
        effects = [redacted(effect, context.redactor) for effect in call.effects]
        result = replace(
            result_of(shown_call, status, clip(output, self._limit), effects),
            trimmed=outcome.trimmed or is_cut,
            exit_code=outcome.exit_code,
            step=outcome.step,
            unchanged=list(outcome.unchanged),
            workspace=str(context.workspace.root),
            parked=bool(call.parked) and status == "skipped",
        )
        told = result_of(call.record, status, clip(output, self._limit, outcome.where_saved))
        message = message_of(replace(result, output=told.output), call.model_id, outcome.note, outcome.pictures)
        store, is_ours = context.store, not context.caller.agent_turn
        with store.transaction():
            for shown in outcome.shown if call.model_id else ():
                context.seen.note_shown(dataclasses.replace(shown, span=GLIMPSE) if is_cut else shown)
            kept = record(store, call.record, result, call.by, call.via, saved_question, message, is_ours)
        return CallResult(result, output, message), kept
