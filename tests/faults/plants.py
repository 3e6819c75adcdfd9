"""Faults to plant in the runtime, each of which the machine's checks have to catch."""

from msgspec.structs import replace

from yologate.approval import confirmation
from yologate.approval.call_context import CallContext
from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import Decision, PendingRequests
from yologate.conversation.consent_handler import ConsentHandler
from yologate.protocol.events import Mode, Said
from yologate.store import conversations
from yologate.store.history import HistoryStore
from yologate.store.parked import ParkedStore
from yologate.store.permissions import PermissionStore


def a_grant_answers_every_request(_):
    def leave_to_mode(requests, conversation, via):
        for ask in requests.pending(conversation):
            requests._decide(ask.id, Decision("approved", frozenset(call.id for call in ask.calls)))

    return leave_to_mode


def unticked_calls_run(answer):
    return lambda requests, given: answer(requests, replace(given, only=None))


def yolo_is_not_announced(publish):
    return lambda hub, event: None if isinstance(event, Mode) and event.yolo else publish(hub, event)


def a_message_is_not_stored(keep):
    return lambda hub, event: hub.publish(event) if isinstance(event, Said) and event.text == "no" else keep(hub, event)


def the_model_gets_a_message_again(admit):
    def admit_posted(history, conversation):
        waiting = history._run("SELECT body FROM inbox WHERE conversation = ?", conversation)
        admit(history, conversation)
        for (body,) in waiting:
            history._run("INSERT INTO inbox (conversation, body) VALUES (?, ?)", conversation, body)

    return admit_posted


def a_time_limit_is_ignored(read):
    return lambda row, is_all_safe: read((*row[:4], None, *row[5:]), is_all_safe)


def a_plain_yes_allows_what_is_parked(answer_by_name):
    def answer(handler, text):
        return answer_by_name(handler, " ".join([text, *handler._requests.parked.ids()]) if text == "yes" else text)

    return answer


def a_parked_yes_covers_changed_files(_):
    return lambda watched: False


def a_replayed_request_stays_parked(_):
    return lambda parked, id: parked.set_allowed(id, False)


def a_permission_cannot_be_taken_back(_):
    return lambda *_: None


def a_permission_holds_in_safe_mode(verdict):
    def judge(context, effects, approved):
        given = context.store.permissions.of(str(context.workspace.root))
        return verdict(context, [it for it in effects if it.permission not in given], approved)

    return judge


# What each replaces, and what the failure says.
PLANTS = {
    a_grant_answers_every_request: (PendingRequests, "leave_to_mode", "ran unapproved"),
    unticked_calls_run: (PendingRequests, "answer", "ran unapproved"),
    yolo_is_not_announced: (EventBus, "publish", "the tray hides yolo"),
    a_message_is_not_stored: (EventBus, "keep", "a message is lost"),
    the_model_gets_a_message_again: (HistoryStore, "admit_posted", "twice"),
    a_time_limit_is_ignored: (conversations, "_conversation", "wrong mode"),
    a_plain_yes_allows_what_is_parked: (ConsentHandler, "_answer_by_name", "ran unapproved"),
    a_parked_yes_covers_changed_files: (confirmation, "has_changed", "ran unapproved"),
    a_replayed_request_stays_parked: (ParkedStore, "remove", "twice"),
    a_permission_cannot_be_taken_back: (PermissionStore, "remove", "ran unapproved"),
    a_permission_holds_in_safe_mode: (CallContext, "verdict", "ran unapproved"),
}


def plant(fault, patch):
    owner, name, finding = PLANTS[fault]
    patch.setattr(owner, name, fault(getattr(owner, name)))
    return finding
