"""What is typed to a guarded agent, as far as it concerns the mode."""

import re

from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import PendingRequests
from yologate.approval.result_log import clip
from yologate.conversation.consent_handler import ConsentHandler
from yologate.conversation.modes import Modes
from yologate.conversation.titles import title_from
from yologate.features.agents.agent import Agent
from yologate.features.agents.guard.tool_calls import MAX_CONSENT
from yologate.features.agents.hooks.payload import HookPayload, prompt_notice
from yologate.policy.consent.reader import read_consent
from yologate.policy.fetch_rules import urls_in
from yologate.protocol.commands import Say
from yologate.protocol.events import Event, Reply, Said
from yologate.store.store import Store
from yologate.text.translation import tr

MAX_SHOWN = 4000
# An agent's own screen may keep a slash command to itself, so the bare word stands for it.
_BARE = re.compile(r"yolo|safe", re.IGNORECASE)


def is_typed(payload: HookPayload) -> bool:
    """As opposed to a prompt from a subagent or a timer."""
    return not payload.agent_id and payload.source in (None, "user", "sdk")


class PromptHandler:
    def __init__(self, store: Store, bus: EventBus, requests: PendingRequests, modes: Modes) -> None:
        self._store, self._bus, self._requests, self._modes = store, bus, requests, modes

    def handle(self, agent: Agent, conversation: str, prompt: str) -> tuple[bytes, bool]:
        """The hook's answer, and whether the prompt is work for the agent."""
        if not (text := prompt.strip().removeprefix("\ufeff")):
            return b"", False
        self._bus.keep(Said(clip(text, MAX_SHOWN), agent.name, conversation=conversation))
        text = f"/{text}" if _BARE.fullmatch(text) else text
        consent = read_consent(text)
        if consent.problem:
            return prompt_notice(f"Yologate: {consent.problem}", stops_prompt=True), False
        # A longer one may hold what was pasted or expanded into it.
        grants = consent.label == "grant" and len(text) <= MAX_CONSENT and "\n" not in text
        remark = ""
        if grants or consent.label == "revoke":
            remark = self._switch(Say(conversation, text, agent.name, shown=[]))
        elif (consent.label == "grant" or consent.offer == "yolo") and not self._modes.is_yolo(conversation):
            remark = tr("Still in safe mode. To stop the questions, send “yolo” as a message of its own.")
        is_work = not (remark and text[0] in "/／" and not consent.task)
        if is_work:
            self._take_as_work(agent, conversation, consent.task or text)
        return prompt_notice(f"Yologate: {remark}", stops_prompt=not is_work) if remark else b"", is_work

    def _switch(self, said: Say) -> str:
        """Gives what the conversation is told of it."""
        told: list[Event] = []
        stop = self._bus.watch(told.append, said.conversation, attends=False)
        try:
            ConsentHandler(self._bus, self._requests, self._modes, said).apply(said.text)
        finally:
            stop()
        return " ".join(event.text for event in told if isinstance(event, Reply))

    def _take_as_work(self, agent: Agent, conversation: str, text: str) -> None:
        store, title = self._store, agent.title
        with store.transaction():
            if store.conversations.get(conversation).title == title:
                store.conversations.rename(conversation, f"{title}: {title_from(text)}")
            store.conversations.touch(conversation)
            store.facts(conversation).add("url", urls_in(text))
        self._bus.relist(conversation)
