"""The review page: the parked requests by conversation, with what their turns got done."""

from collections.abc import Iterable, Sequence

from yologate.approval.parked_requests import ParkedRequests
from yologate.policy.verdict import is_routine
from yologate.policy.wording import describe, first_few
from yologate.protocol.commands import ParkedRequest, ReviewGroup
from yologate.protocol.events import Result
from yologate.store.parked import StoredRequest
from yologate.store.store import Store
from yologate.text.formatting import one_line
from yologate.text.translation import tr

MAX_NAMED = 8
MAX_NAME = 60
# The latest results of a turn that are looked at, and the lines for what they did beyond routine work.
MAX_RESULTS = 2000
MAX_LINES = 20


def _results(store: Store, requests: Sequence[StoredRequest]) -> Iterable[Result]:
    """Of the turns that left these. A guarded agent's turn has no recap, and ends with the next prompt."""
    id = requests[0].ask.conversation
    turns = {
        store.history.around(id, it.seq, "said" if it.deferral.origin == "guarded" else "recap") for it in requests
    }
    events = (event for start, end in sorted(turns) for event in store.history.events(id, end, MAX_RESULTS, start))
    return (event for event in events if isinstance(event, Result) and event.status == "ok")


def _done(results: Iterable[Result]) -> list[str]:
    names: dict[str, dict[str, None]] = {"create": {}, "edit": {}, "move": {}}
    others: dict[str, None] = {}
    for result in results:
        for it in result.effects:
            if it.kind in names and it.target not in result.unchanged and ".git" not in it.target.split("/"):
                names[it.kind][it.target] = None
        if any(".git" in it.target.split("/") for it in result.effects):
            others[tr("Git's data changed")] = None
        if beyond := [it for it in result.effects if not is_routine([it])]:
            others[tr("Done: {what}", what=describe(beyond).headline)] = None
    created, changed, moved = (first_few(list(them), MAX_NAMED, MAX_NAME) for them in names.values())
    lines = [
        created and tr("Created: {paths}", paths=created),
        changed and tr("Changed: {paths}", paths=changed),
        moved and tr("Moved: {paths}", paths=moved),
    ]
    return [*filter(None, lines), *list(others)[-MAX_LINES:]]


def review(store: Store, parked: ParkedRequests) -> list[ReviewGroup]:
    by_conversation: dict[str, list[StoredRequest]] = {}
    ids = set(parked.ids())
    for request in store.parked.all():
        if request.ask.id in ids:
            by_conversation.setdefault(request.ask.conversation, []).append(request)
    groups = []
    for id, requests in by_conversation.items():
        conversation, done = store.conversations.get(id), _done(_results(store, requests))
        listed = [ParkedRequest(it.ask, it.parked, parked.recipe(it) is None) for it in requests]
        groups.append(ReviewGroup(id, conversation.title, conversation.workspace, done, listed))
    return groups


def review_text(groups: Sequence[ReviewGroup]) -> str:
    """For `/review`."""
    if not groups:
        return tr("Nothing is parked.")
    lines = []
    for group in groups:
        lines += [f"{one_line(group.title or group.conversation)}  ·  {one_line(group.workspace)}"]
        lines += [f"  ✓ {line}" for line in group.done]
        for request in group.requests:
            again = f"  ({tr('a yes asks to do this part again')})" if request.needs_redoing else ""
            lines.append(f"  {request.ask.id}  {request.ask.headline}{again}")
            lines += [f"      {call.tool}  {one_line(call.summary, 200)}" for call in request.ask.calls]
    hint = tr("Answer by name, as in “yes {id}” or “no {id}”. You can name several.", id=groups[0].requests[0].ask.id)
    return "\n".join([*lines, hint])
