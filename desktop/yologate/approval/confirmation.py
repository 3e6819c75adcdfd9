"""Puts calls to the user, and holds each to the answer that it got."""

import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.deferrals import deferral_of, has_changed, repeated_request
from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import Decision, PendingRequests
from yologate.approval.predicted_effects import command_key, named_paths, signs_in
from yologate.approval.result_log import GO_ON, log_entry, redacted, result_of
from yologate.approval.shell_state import ShellState
from yologate.approval.standing_permissions import grant
from yologate.platform.threads import to_the_end
from yologate.policy.folders import add_folder
from yologate.policy.verdict import (
    SENDING_KINDS,
    Verdict,
    is_other_folder,
    is_routine,
    is_unnamed_loss,
    judge,
    repeats,
    uncovered,
)
from yologate.policy.wording import describe
from yologate.protocol.effects import Access, Effect, permissions_of
from yologate.protocol.events import AskedCall
from yologate.protocol.records import Status
from yologate.store.parked import Deferral
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.workspace.changes import FileView
from yologate.workspace.trees import overlap

# Refused effects, each with whether the no came with a reason.
Denials = list[tuple[Effect, bool]]

# Their fingerprints are not those of their targets.
_NOT_OF_FILES = ("unknown", "tool", "control", "use", *SENDING_KINDS)


def _why_denied(decision: Decision) -> str:
    why = {
        "approved": tr("The user unticked this call."),
        "parked": tr("The user unticked this call."),
        "denied": tr("The user refused this call."),
        "expired": tr("Nobody answered in time, which counts as a no."),
        "cancelled": tr("Nobody was there to answer, which counts as a no."),
    }[decision.outcome]
    return f"{why} {tr('Their reason: “{reason}”', reason=decision.reason)}" if decision.reason else why


def remember_yes(store: Store, bus: EventBus, conversation: str, effects: Sequence[Effect], decision: Decision) -> None:
    """What outlasts the call: hosts, and the offer that was taken."""
    facts, also = store.facts(conversation), decision.also
    facts.add("host", [effect.target for effect in effects if effect.kind == "fetch" and not signs_in(effect)])
    lasting = [effect for effect in effects if signs_in(effect) or (also == "remember" and effect.kind == "unknown")]
    facts.add("command", map(command_key, lasting))
    for permission in permissions_of(effects) if also == "project" else ():
        grant(store, bus, store.conversations.get(conversation), permission, decision.via)
    if also == "folder":
        for folder in {effect.folder for effect in effects if effect.folder}:
            add_folder(store, conversation, Path(folder))
        bus.relist(conversation)


def _differs(effects: Sequence[Effect], approved: Sequence[Effect], detail: Callable[[Effect], object]) -> bool:
    """Whether one of them was allowed with another such detail."""
    shown = {(yes.kind, yes.target, yes.text, detail(yes)) for yes in approved}
    ways = {it[:-1] for it in shown}
    return any((way := (it.kind, it.target, it.text)) in ways and (*way, detail(it)) not in shown for it in effects)


def _what_it_sends(effect: Effect) -> str:
    """Such as the commits of a push."""
    return effect.fingerprint if effect.kind in SENDING_KINDS else ""


def _left_to_the_run(effects: Sequence[Effect], approved: Sequence[Effect]) -> list[Effect]:
    """Of a command that has yet to run, the guesses that yolo would have left until it had, as it did at first."""
    if all(it.kind != "run" for it in effects):
        return []
    lost = any(yes.kind in ("delete", "overwrite") for yes in approved)
    elsewhere = any(map(is_other_folder, approved))
    return [
        it
        for it in effects
        if is_routine([it])
        or (lost and is_unnamed_loss(it))
        or (elsewhere and is_other_folder(it) and it.opens == Access())
    ]


class Confirmations:
    def __init__(self, context: CallContext, requests: PendingRequests, denials: Denials, state: ShellState) -> None:
        self._context, self._requests, self._denials, self._state = context, requests, denials, state
        self.were_put = False

    def verdict(self, call: PendingCall, effects: Sequence[Effect]) -> Verdict:
        context = self._context
        if not call.is_replay:
            if not call.follows_changes and _differs(effects, call.approved, _what_it_sends):
                call.approved.clear()
            return context.verdict(effects, call.approved)
        shown = [redacted(it, context.redactor) for it in effects]
        if _differs(shown, call.approved, lambda it: (_what_it_sends(it), it.fields)):
            call.approved.clear()
        if not call.approved:
            # Its yes has lapsed, so even what is routine by now is not what the user meant.
            verdict = context.verdict(effects, ())
            return "ask" if verdict == "allow" and any(it.kind != "run" for it in effects) else verdict
        # Only what was shown is stored, with its secrets hidden.
        hidden = [(it, seen) for it, seen in zip(effects, shown, strict=True) if it != seen and it not in call.approved]
        call.approved += [it for it, seen in hidden if not uncovered([seen], False, call.approved)]
        later = set(_left_to_the_run(effects, call.approved))
        return context.verdict([it for it in effects if it not in later], call.approved)

    def _open_effects(self, call: PendingCall, effects: Sequence[Effect]) -> list[Effect]:
        return uncovered(effects, self._context.is_yolo(), call.approved, self._context.standing())

    def deny_repeat(self, call: PendingCall, effects: Sequence[Effect]) -> bool:
        if any(repeats(it, *denial) for it in self._open_effects(call, effects) for denial in self._denials):
            call.deny(tr("This same effect was denied earlier in this turn, so it was not asked about again."), effects)
        return bool(call.denial)

    async def put(
        self,
        asked: Sequence[tuple[PendingCall, Sequence[Effect]]],
        covered: Sequence[PendingCall],
        moves: Sequence[Effect] = (),
        is_running: bool = False,
    ) -> None:
        """Afterwards the first call is approved, denied or parked, or left to yolo if the answer was to turn that on.

        `covered` are the calls to park with them, and `moves` those that the batch has yet to make, both in order.
        """
        context, caller = self._context, self._context.caller
        if not (asked := await self._before_any_repeat(asked)):
            return
        covered = covered[: covered.index(asked[-1][0]) + 1]

        def prepare() -> tuple[list[AskedCall], Deferral | None]:
            shown = [self._prepare(call, effects, moves) for call, effects in asked]
            return shown, deferral_of(context, covered, self._state, is_running) if caller.can_park else None

        shown, deferral = await to_the_end(prepare)
        self.were_put = True
        decision = await self._requests.ask(
            context.store.conversations.get(context.conversation),
            shown,
            deferral,
            is_attended=caller.is_attended or context.bus.is_attended,
            was_parked=caller.is_replay,
        )
        for call in covered if decision.outcome == "parked" else ():
            if call.id in decision.ticked:
                why = tr("Parked as {id}, until the user has answered.", id=decision.request)
                call.deny(why, dict(asked).get(call, ()), "user" if decision.via else "gate", decision.via)
                call.parked, call.was_parked_running = decision.request, is_running
        if deferral and decision.outcome == "approved":
            allowed = [it for it in deferral.calls if it.id in decision.ticked]
            if allowed:
                self._requests.parked.supersede(context.conversation, replace(deferral, calls=allowed))
        for call, effects in asked:
            call.is_replay &= is_running
            if call.id not in decision.ticked:
                self._denials += [(it, bool(decision.reason)) for it in self._open_effects(call, effects)]
                is_users = decision.outcome not in ("expired", "cancelled")
                call.deny(_why_denied(decision), effects, "user" if is_users else "gate", decision.via)
                call.is_unticked = decision.outcome in ("approved", "parked")
            elif not decision.is_left_to_mode and not call.parked:
                call.by, call.via, call.follows_changes = "user", decision.via, False
                call.approved += effects
                call.presses = context.store.conversations.all_safe_presses()
                remember_yes(context.store, context.bus, context.conversation, effects, decision)

    async def _before_any_repeat(
        self, asked: Sequence[tuple[PendingCall, Sequence[Effect]]]
    ) -> Sequence[tuple[PendingCall, Sequence[Effect]]]:
        """A call that asks for what is parked already joins that request, and the changes after it are skipped."""
        context = self._context
        if parked := context.store.parked.of(context.conversation):
            for call, effects in asked:
                wanted = self._open_effects(call, effects)
                if id := await to_the_end(
                    functools.partial(repeated_request, context, parked, call, wanted, self._state)
                ):
                    call.deny(tr("The same effect is parked already, as {id}, so this adds nothing.", id=id), effects)
                    call.parked = id
        return list(itertools.takewhile(lambda it: not it[0].parked, asked))

    def note_half_run(self, call: PendingCall, is_half_run: bool) -> None:
        self._requests.parked.note_half_run(call.parked, is_half_run)

    def _is_allowed_by_replay(self, call: PendingCall, effects: Sequence[Effect]) -> bool:
        """Once: not where the yes has opened the way already, or has been used for an earlier attempt."""
        used = [*call.effects, *(call.plan.effects if call.plan else ())]
        if not call.is_replay or not uncovered(effects[:1], False, used):
            return False
        return not uncovered([redacted(it, self._context.redactor) for it in effects], False, call.approved)

    async def put_attempt(self, call: PendingCall, effect: Effect) -> bool:
        """For what a command tries while it runs."""
        context = self._context
        paths = list(named_paths([effect], context.workspace))
        effects = [effect, *context.rules.about_call("", [effect], paths, context.workspace)]
        if guards := context.caller.guards:
            effects += guards(paths, None)
        is_allowed = self._is_allowed_by_replay(call, effects)
        is_allowed |= effect.permission is not None and context.verdict(effects, ()) == "allow"
        if judge(effects, yolo=False) == "refuse":
            call.deny(" ".join(it.reason for it in effects), effects)
        elif not is_allowed and not self.deny_repeat(call, effects):
            await self.put([(call, effects)], [call], is_running=True)
        call.effects.append(effect)
        if not call.has_started:
            # A background command's, which no result will tell of.
            record = call.record._replace(summary=context.redactor.redact(call.record.summary))
            status: Status = "skipped" if call.parked else "denied" if call.denial else "ok"
            result = result_of(record, status, "", [redacted(effect, context.redactor)])
            context.store.log.add(log_entry(result, call.by, call.via))
            if call.was_parked_running and (request := context.store.parked.find(call.parked)):
                told = f"[A background command was refused this for now: {result.headline}. {call.denial} {GO_ON}]"
                self._requests.parked.tell(request, told)
        return not call.denial

    def _prepare(self, call: PendingCall, effects: Sequence[Effect], moves: Sequence[Effect]) -> AskedCall:
        root, redactor = self._context.workspace.root, self._context.redactor
        of_files = [it for it in effects if it.fingerprint and it.kind not in _NOT_OF_FILES]
        paths = {root / name for it in of_files for name in (it.target, it.source) if name}
        # What a call would lose may still be where an earlier one takes it from.
        for move in reversed(moves):
            if any(overlap(path, root / move.target) for path in paths):
                paths.add(root / move.source)
        call.watched = {path: FileView().fingerprint(path) for path in paths}
        standing = self._context.standing()
        shown = [redacted(effect, redactor) for effect in effects if effect.permission not in standing]
        summary = redactor.redact(call.record.summary)
        return AskedCall(call.id, call.record.tool, summary, describe(shown).headline, shown)

    async def check_files(self, waiting: Sequence[PendingCall]) -> None:
        """A yes lapses if someone else changes its files before the call starts."""
        if approved := [call for call in waiting if call.approved and call.watched]:
            for call in await to_the_end(lambda: [it for it in approved if has_changed(it.watched)]):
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

        for call in waiting if changed else ():
            call.follows_changes = True
        if changed and any(call.watched for call in waiting):
            await to_the_end(look_again)
