"""Acts on the consent in a message: switches the mode, or answers a pending request."""

import re
from typing import Literal

from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import PendingRequests
from yologate.conversation.modes import Modes
from yologate.policy.consent.reader import read_consent
from yologate.policy.consent.result import Consent
from yologate.protocol.chat_feature import chat_feature
from yologate.protocol.commands import Answer, Say
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Ask, Notice, Reply
from yologate.protocol.feature import agent_titles
from yologate.text.translation import tr

_ONLY = re.compile(r"only((?:[\s,]+\d{1,6}){1,1000})", re.IGNORECASE)
_TYPED_OFFERS: dict[str, Literal["", "remember", "folder"]] = {"remember": "remember", "folder": "folder"}
_SLASH_NAME = re.compile(r"[/／]([a-z]+)\b", re.IGNORECASE)


def is_qualified_yes(text: str) -> bool:
    """“only 1 2”, “remember” or “folder”, which mean something only while a request is waiting."""
    return bool(_ONLY.fullmatch(text)) or text.lower() in _TYPED_OFFERS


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
