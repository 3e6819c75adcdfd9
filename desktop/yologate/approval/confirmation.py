"""Puts calls to the user, and holds each to the answer that it got."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.pending_requests import Decision, PendingRequests
from yologate.approval.predicted_effects import command_key, named_paths, signs_in
from yologate.approval.result_log import log_entry, result_of
from yologate.approval.standing_permissions import grant
from yologate.platform.threads import to_the_end
from yologate.policy.folders import add_folder
from yologate.policy.verdict import judge, repeats, uncovered
from yologate.policy.wording import describe
from yologate.protocol.effects import Effect, permissions_of
from yologate.protocol.events import AskedCall
from yologate.text.translation import tr
from yologate.workspace.changes import FileView
from yologate.workspace.redaction import Redactor
from yologate.workspace.trees import overlap

# Refused effects, each with whether the no came with a reason.
Denials = list[tuple[Effect, bool]]


def _why_denied(decision: Decision) -> str:
    why = {
        "approved": tr("The user unticked this call."),
        "denied": tr("The user refused this call."),
        "expired": tr("Nobody answered in time, which counts as a no."),
        "cancelled": tr("Nobody was there to answer, which counts as a no."),
    }[decision.outcome]
    return f"{why} {tr('Their reason: “{reason}”', reason=decision.reason)}" if decision.reason else why


def redacted(effect: Effect, redactor: Redactor) -> Effect:
    hide = redactor.redact
    fields = tuple((name, hide(value)) for name, value in effect.fields)
    opens = replace(effect.opens, requests=tuple(map(hide, effect.opens.requests)))
    texts = {name: hide(getattr(effect, name)) for name in ("target", "reason", "diff", "text", "headline")}
    return replace(effect, fields=fields, opens=opens, **texts)


class Confirmations:
    def __init__(self, context: CallContext, requests: PendingRequests, denials: Denials) -> None:
        self._context, self._requests, self._denials = context, requests, denials
        self.were_put = False

    def _open_effects(self, call: PendingCall, effects: Sequence[Effect]) -> list[Effect]:
        return uncovered(effects, self._context.is_yolo(), call.approved, self._context.standing())

    def deny_repeat(self, call: PendingCall, effects: Sequence[Effect]) -> bool:
        if any(repeats(it, *denial) for it in self._open_effects(call, effects) for denial in self._denials):
            call.deny(tr("This same effect was denied earlier in this turn, so it was not asked about again."), effects)
        return bool(call.denial)

    async def put(self, asked: Sequence[tuple[PendingCall, Sequence[Effect]]], moves: Sequence[Effect] = ()) -> None:
        """Afterwards each call is approved or denied, or left to yolo if the answer was to turn that on.

        `moves` are those that the batch has yet to make, in order.
        """
        context = self._context
        shown = await to_the_end(lambda: [self._prepare(call, effects, moves) for call, effects in asked])
        self.were_put = True
        decision = Decision("cancelled")
        if context.caller.is_attended or context.bus.is_attended:
            decision = await self._requests.ask(context.store.conversations.get(context.conversation), shown)
        for call, effects in asked:
            if call.id not in decision.ticked:
                self._denials += [(it, bool(decision.reason)) for it in self._open_effects(call, effects)]
                why = _why_denied(decision)
                call.deny(why, effects, "user" if decision.outcome in ("approved", "denied") else "gate", decision.via)
                call.is_unticked = decision.outcome == "approved"
            elif not decision.is_left_to_mode:
                call.by, call.via = "user", decision.via
                self._approve(call, effects, decision.also)

    async def put_attempt(self, call: PendingCall, effect: Effect) -> bool:
        """For what a command tries while it runs."""
        context = self._context
        paths = list(named_paths([effect], context.workspace))
        effects = [effect, *context.rules.about_call("", [effect], paths, context.workspace)]
        if guards := context.caller.guards:
            effects += guards(paths, None)
        if judge(effects, yolo=False) == "refuse":
            call.deny(" ".join(it.reason for it in effects), effects)
        elif not (effect.permission and context.verdict(effects, ()) == "allow") and not self.deny_repeat(
            call, effects
        ):
            await self.put([(call, effects)])
        call.effects.append(effect)
        if not call.has_started:
            # A background command's, which no result will tell of.
            record = call.record._replace(summary=context.redactor.redact(call.record.summary))
            result = result_of(record, "denied" if call.denial else "ok", "", [redacted(effect, context.redactor)])
            context.store.log.add(log_entry(result, call.by, call.via))
        return not call.denial

    def _prepare(self, call: PendingCall, effects: Sequence[Effect], moves: Sequence[Effect]) -> AskedCall:
        root, redactor = self._context.workspace.root, self._context.redactor
        of_files = [it for it in effects if it.fingerprint and it.kind not in ("unknown", "tool", "control", "use")]
        paths = {root / name for it in of_files for name in (it.target, it.source) if name}
        # What a call would lose may still be where an earlier one takes it from.
        for move in reversed(moves):
            if any(overlap(path, root / move.target) for path in paths):
                paths.add(root / move.source)
        call.watched = {path: FileView().fingerprint(path) for path in paths}
        shown = [redacted(effect, redactor) for effect in effects]
        summary = redactor.redact(call.record.summary)
        return AskedCall(call.id, call.record.tool, summary, describe(shown).headline, shown)

    def _approve(self, call: PendingCall, effects: Sequence[Effect], also: str) -> None:
        call.approved += effects
        call.presses = self._context.store.conversations.all_safe_presses()
        hosts = [effect.target for effect in effects if effect.kind == "fetch" and not signs_in(effect)]
        self._context.facts.add("host", hosts)
        lasting = [
            effect for effect in effects if signs_in(effect) or (also == "remember" and effect.kind == "unknown")
        ]
        self._context.facts.add("command", map(command_key, lasting))
        if also == "project":
            conversation = self._context.store.conversations.get(self._context.conversation)
            for permission in permissions_of(effects):
                grant(self._context.store, self._context.bus, conversation, permission, call.via)
        if also == "folder":
            for folder in {effect.folder for effect in effects if effect.folder}:
                add_folder(self._context.store, self._context.conversation, Path(folder))
            self._context.bus.relist(self._context.conversation)

    async def check_files(self, waiting: Sequence[PendingCall]) -> None:
        """A yes lapses if someone else changes its files before the call starts."""

        def has_changed(call: PendingCall) -> bool:
            return any(FileView().fingerprint(path) != was for path, was in call.watched.items())

        if approved := [call for call in waiting if call.approved and call.watched]:
            for call in await to_the_end(lambda: list(filter(has_changed, approved))):
                call.approved.clear()
                await call.drop_plan()

    def check_hotkey(self, call: PendingCall) -> None:
        presses = self._context.store.conversations.all_safe_presses
        if call.approved and not call.has_started and call.presses != presses():
            why = tr("Everything was put in safe mode before this started, which withdrew the yes.")
            call.deny(why, call.approved, "user", "hotkey")

    async def excuse(self, waiting: Sequence[PendingCall], changed: Sequence[Path]) -> None:
        """What the batch itself has changed does not void the yes to its later calls."""

        def look_again() -> None:
            for call in waiting:
                for path in call.watched:
                    if any(overlap(path, top) for top in changed):
                        call.watched[path] = FileView().fingerprint(path)

        if changed and any(call.watched for call in waiting):
            await to_the_end(look_again)
