"""Acts on the consent in a message: switches the mode, or answers a pending request."""

import re

from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import PendingRequests
from yologate.conversation.modes import Modes
from yologate.policy.consent.reader import read_consent
from yologate.policy.consent.result import Consent
from yologate.protocol.chat_feature import chat_feature
from yologate.protocol.commands import Answer, Say
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Notice, Offer, Reply
from yologate.protocol.feature import agent_titles
from yologate.text.translation import tr

_ONLY = re.compile(r"only((?:[\s,]+\d{1,6}){1,1000})", re.IGNORECASE)
_TYPED_OFFERS: dict[str, Offer] = {"remember": "remember", "folder": "folder", "project": "project"}
_LATER = re.compile(r"(?:later|稍后|稍后再说|以后再说|나중에|나중에요)[.。!！]?", re.IGNORECASE)
# A request's id, or enough of its start.
_NAME = re.compile(r"#?(?<![a-z0-9])(r[0-9a-f]{4,12})(?![a-z0-9])", re.IGNORECASE)
_NAMES = re.compile(rf"{_NAME.pattern}(?:(?:[\s,，、]|and|和)+{_NAME.pattern})*", re.IGNORECASE)
_FILLERS = {"to", "please", ",", ".", "을", "를"}
_SLASH_NAME = re.compile(r"[/／]([a-z]+)\b", re.IGNORECASE)


def is_qualified_yes(text: str) -> bool:
    """“only 1 2”, “remember”, “folder” or “project”, which mean something only while a request is waiting."""
    return bool(_ONLY.fullmatch(text)) or text.lower() in _TYPED_OFFERS


def is_later(text: str) -> bool:
    return bool(_LATER.fullmatch(text))


def _bare_label(text: str) -> str:
    """Only for a plain yes or no: “yes, but not” and its like must not answer what they name."""
    if is_qualified_yes(text):
        return "approve"
    label = read_consent(text).label if len(set(text.lower().split()) - _FILLERS) == 1 else ""
    return label if label in ("approve", "deny") else ""


def _is_for_an_agent(text: str) -> bool:
    return bool((slash := _SLASH_NAME.match(text)) and slash[1].lower() in agent_titles())


class ConsentHandler:
    """Serves one message."""

    def __init__(self, bus: EventBus, requests: PendingRequests, modes: Modes, said: Say) -> None:
        self._bus, self._requests, self._modes, self._said = bus, requests, modes, said
        self._id, self._via = said.conversation, said.via

    def _reply(self, text: str, consent: Consent | None = None) -> None:
        self._bus.keep(Reply(text, "app", offer=consent.offer if consent else "", conversation=self._id))

    def apply(self, text: str) -> str:
        """Acts on the consent in it, and returns what is left for the model."""
        return "" if self._answer_by_name(text) or self._put_off(text) else self._apply_consent(text)

    def _put_off(self, text: str) -> bool:
        requests, shown = self._requests, self._said.shown or ()
        if not is_later(text):
            return False
        asks = [ask for ask in requests.pending() if ask.id in shown] or requests.pending(self._id)
        for ask in asks:
            requests.answer(Answer(ask.id, False, via=self._via, later=True))
        return bool(asks)

    def _apply_consent(self, text: str) -> str:
        modes, requests, shown = self._modes, self._requests, self._said.shown
        consent, waiting = read_consent(text), requests.pending(self._id)
        pending = waiting if shown is None else [ask for ask in requests.pending() if ask.id in shown]
        if consent.label == "grant" and _is_for_an_agent(text):
            consent = Consent(offer="yolo")
        if is_qualified_yes(text) and (pending or waiting):
            consent = Consent("approve")
        if consent.problem:
            raise YologateError(consent.problem)
        if self._said.only_tightens and (consent.label == "grant" or (consent.label == "approve" and pending)):
            self._reply(tr("That came too late to count as consent. Send it again if you still mean it."))
            return ""
        if consent.label == "deny":
            pending = pending or waiting
        elif consent.label == "approve" and waiting and not pending:
            self._reply(tr("That was typed before the request was shown. Read it, and answer again."))
            return ""
        if consent.label == "grant":
            modes.grant(self._id, consent.seconds, consent.for_task, self._via, consent.words)
        elif consent.label == "revoke":
            modes.revoke(self._id, self._via, consent.words)
        elif consent.label == "deny" and pending:
            for ask in pending:
                self._requests.answer(Answer(ask.id, False, reason=consent.task, via=self._via))
            return ""
        elif consent.label == "approve" and len(pending) == 1:
            requests.answer(self._yes(pending[0], text))
        elif consent.label == "approve" and pending:
            by_number = tr("More than one request is waiting. Add its number, as in “yes #2”.")
            by_button = tr("More than one request is waiting. Answer each with its own button.")
            self._reply(by_number if chat_feature(self._via) else by_button)
            return ""
        else:
            self._offer(consent, bool(pending))
            return text
        return consent.task

    def _answer_by_name(self, text: str) -> bool:
        """Whether it was an answer to parked requests: their names, and nothing else but a yes, or a no and why."""
        names = [name.lower() for name in _NAME.findall(text)]
        parked = self._requests.parked
        ids = parked.ids() if names else []
        matches = [[id for id in ids if id.startswith(name)] for name in names]
        if not any(matches):
            return False
        [listed, *others] = _NAMES.finditer(text)
        before, after = text[: listed.start()].strip(), text[listed.end() :].lstrip(" ,，:：")
        is_no = _bare_label(before) == "deny"
        rest = before if is_no else f"{before} {after}".strip()
        if others or not (label := _bare_label(rest)):
            return False
        if unclear := [name for name, found in zip(names, matches, strict=True) if len(found) != 1]:
            raise YologateError(tr("{name} does not name one parked request. /review lists them.", name=unclear[0]))
        if label == "approve" and self._said.only_tightens:
            self._reply(tr("That came too late to count as consent. Send it again if you still mean it."))
            return True
        for ask in [it.ask for id in ids if [id] in matches and (it := parked.waiting(id))]:
            no = Answer(ask.id, False, reason=after if is_no else "", via=self._via)
            self._requests.answer(self._yes(ask, rest) if label == "approve" else no)
        return True

    def _yes(self, ask: Ask, text: str) -> Answer:
        if only := _ONLY.fullmatch(text):
            ids = {number: call.id for number, call in enumerate(ask.calls, 1)}
            ticked = [ids.get(int(number), "") for number in re.findall(r"\d+", only[1])]
            return Answer(ask.id, True, ticked, via=self._via)
        return Answer(ask.id, True, also=_TYPED_OFFERS.get(text.lower(), ""), via=self._via)

    def _offer(self, consent: Consent, is_pending: bool) -> None:
        yolo = self._modes.is_yolo(self._id)
        if consent.offer == "yolo" and not yolo:
            self._reply(tr("Still in safe mode. If you meant that I should stop asking, type /yolo."), consent)
        elif consent.offer == "safe" and yolo:
            self._reply(tr("Still in yolo. If you meant that I should ask first, type /safe."), consent)
        elif is_pending:
            self._bus.keep(Notice(tr("The request is still waiting for a yes or a no."), conversation=self._id))
        elif consent.label == "approve" and not consent.task and self._requests.parked.any_in(self._id):
            text = tr("A plain yes allows nothing that is parked. /review says how to name a request.")
            self._bus.keep(Notice(text, conversation=self._id))
