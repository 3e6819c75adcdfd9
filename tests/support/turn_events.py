"""Plays events through the real hub, for the orders and moments that a scripted model cannot be held at."""

from msgspec.structs import replace

from tests.support.chat import WAIT_SECONDS
from yologate.protocol import events
from yologate.protocol.records import PlanStep

KEPT = events.Said, events.Reasoning, events.Reply, events.Planned, events.Recap, events.Notice, events.Error


def play(runtime, conversation, *played):
    async def run():
        hub = runtime.core.bus
        for event in played:
            (hub.keep if isinstance(event, KEPT) else hub.publish)(replace(event, conversation=conversation))

    runtime.run(run()).result(WAIT_SECONDS)


def planned(**statuses):
    return events.Planned([PlanStep(text, status) for text, status in statuses.items()])


def plan_call(**statuses):
    return "plan", {"steps": [{"text": text, "status": status} for text, status in statuses.items()]}
