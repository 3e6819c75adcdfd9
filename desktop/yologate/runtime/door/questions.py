"""Puts calls to the user, and holds each to the answer that it got."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from yologate.gate.verdict import repeats, uncovered
from yologate.gate.wording import describe
from yologate.protocol.effects import Effect
from yologate.protocol.events import AskedCall
from yologate.runtime.door.bench import Bench
from yologate.runtime.door.call import Call
from yologate.runtime.door.foresight import command_key, signs_in
from yologate.host.threads import to_the_end
from yologate.runtime.requests import Decision
from yologate.workspace.changes import View
from yologate.workspace.redaction import Redactor

# Refused effects, each with whether the no came with a reason.
Denials = list[tuple[Effect, bool]]

_DENIALS = {
    "approved": "The user unticked this call.",
    "denied": "The user refused this call.",
    "expired": "Nobody answered in time, which counts as a no.",
    "cancelled": "Nobody was there to answer, which counts as a no.",
}
_REPEATED = "The user has refused this same effect already in this turn, so it was not put to them again."
_CANCELLED = "The user put everything in safe mode before this started, which withdrew their yes."


def redacted(effect: Effect, redactor: Redactor) -> Effect:
    hide = redactor.redact
    fields = tuple((name, hide(value)) for name, value in effect.fields)
    opens = replace(effect.opens, requests=tuple(map(hide, effect.opens.requests)))
    target, reason, diff, text = map(hide, (effect.target, effect.reason, effect.diff, effect.text))
    return replace(effect, target=target, reason=reason, diff=diff, text=text, fields=fields, opens=opens)


class Questions:
    def __init__(self, bench: Bench, denials: Denials, is_attended: bool) -> None:
        self._bench, self._denials, self._is_attended = bench, denials, is_attended
        self.were_put = False

    def open_effects(self, call: Call, effects: Sequence[Effect]) -> list[Effect]:
        return uncovered(effects, self._bench.is_yolo, call.approved)

    def deny_repeat(self, call: Call, effects: Sequence[Effect]) -> bool:
        if any(repeats(it, *denial) for it in self.open_effects(call, effects) for denial in self._denials):
            call.denial, call.by, call.via, call.effects = _REPEATED, "gate", "", list(effects)
        return bool(call.denial)

    async def put(self, asked: Sequence[tuple[Call, Sequence[Effect]]]) -> bool:
        """False if all were refused."""
        bench, services = self._bench, self._bench.services
        shown = await to_the_end(lambda: [self._prepare(call, effects) for call, effects in asked])
        self.were_put = True
        decision = Decision("cancelled")
        if self._is_attended or services.hub.is_attended:
            decision = await services.requests.ask(services.conversation(bench.conversation), shown)
        for call, effects in asked:
            call.by, call.via = ("user" if decision.outcome in ("approved", "denied") else "gate"), decision.via
            if call.id in decision.ticked:
                self._approve(call, effects, decision.remember)
            else:
                self._denials += [(it, bool(decision.reason)) for it in self.open_effects(call, effects)]
                call.effects, call.is_unticked = list(effects), decision.outcome == "approved"
                call.denial = _DENIALS[decision.outcome] + (f" They said: {decision.reason}" if decision.reason else "")
        return bool(decision.ticked)

    async def put_attempt(self, call: Call, effect: Effect) -> bool:
        """For what a command tries while it runs."""
        return not self.deny_repeat(call, [effect]) and await self.put([(call, [effect])])

    def _prepare(self, call: Call, effects: Sequence[Effect]) -> AskedCall:
        root, redactor = self._bench.workspace.root, self._bench.redactor
        names = [name for it in effects if it.fingerprint and it.kind != "unknown" for name in (it.target, it.source)]
        call.watched |= {root / name: View().fingerprint(root / name) for name in names if name}
        shown = [redacted(effect, redactor) for effect in effects]
        return AskedCall(
            call.id, call.record.tool, redactor.redact(call.record.summary), describe(shown).headline, shown
        )

    def _approve(self, call: Call, effects: Sequence[Effect], remember: bool) -> None:
        call.approved += effects
        call.presses = self._bench.services.store.conversations.all_safe_presses()
        self._bench.facts.add(
            "host", (effect.target for effect in effects if effect.kind == "fetch" and not signs_in(effect))
        )
        lasting = [effect for effect in effects if signs_in(effect) or (remember and effect.kind == "unknown")]
        self._bench.facts.add("command", map(command_key, lasting))

    async def check_approval(self, call: Call) -> None:
        """A yes lapses if the hotkey is pressed, or someone else changes its files, before the call starts."""
        if not call.approved or call.has_started:
            return
        if await to_the_end(lambda: any(View().fingerprint(path) != seen for path, seen in call.watched.items())):
            call.approved.clear()
            await call.drop_plan()
        self.check_hotkey(call)

    def check_hotkey(self, call: Call) -> None:
        presses = self._bench.services.store.conversations.all_safe_presses
        if call.approved and not call.has_started and call.presses != presses():
            call.denial, call.by, call.via, call.effects = _CANCELLED, "user", "hotkey", call.approved

    async def excuse(self, waiting: Sequence[Call], changed: Sequence[Path]) -> None:
        """What the batch itself has changed does not void the yes to its later calls."""

        def look_again() -> None:
            for call in waiting:
                for path in call.watched:
                    if any(path.is_relative_to(top) or top.is_relative_to(path) for top in changed):
                        call.watched[path] = View().fingerprint(path)

        if changed and any(call.watched for call in waiting):
            await to_the_end(look_again)
