"""What is said of parked requests and on the review page. The window, the web page and the chats only draw this."""

from typing import NamedTuple

from yologate.frontends.views.request_display import RequestDisplay, display_request
from yologate.platform.folders import shortened
from yologate.policy.wording import who_words
from yologate.protocol.commands import ParkedRequest, ReviewGroup
from yologate.protocol.events import Parked
from yologate.text.formatting import one_line
from yologate.text.translation import tr, tr_count


class ParkedDisplay(NamedTuple):
    request: RequestDisplay
    # What a yes does, where that is not simply to run it.
    note: str


class GroupDisplay(NamedTuple):
    """Above one conversation's requests."""

    title: str
    place: str
    done_heading: str
    done: list[str]
    waiting_heading: str


def display_parked(parked: ParkedRequest) -> ParkedDisplay:
    redo = tr("This cannot be replayed. A yes has the assistant do that part again, and it will ask you afresh.")
    return ParkedDisplay(display_request(parked.ask), redo if parked.needs_redoing else "")


def display_group(group: ReviewGroup) -> GroupDisplay:
    title, place = group.title or tr("New conversation"), shortened(group.workspace)
    done = [one_line(line) for line in group.done]
    return GroupDisplay(one_line(title), one_line(place), tr("What was done"), done, tr("What waits for you"))


def parked_count(count: int) -> str:
    if not count:
        return tr("Nothing is parked")
    return tr_count(count, "{count} request is parked", "{count} requests are parked")


def review_about(count: int) -> str:
    if not count:
        return tr("In yolo and in scheduled work, a question that you put off or do not answer waits here for a week.")
    return tr("None of these has happened. Those that you allow run oldest first, and ask again if anything changed.")


def parked_words(event: Parked) -> str:
    """Why a question has left the screen. Nobody answered, or a yes was withdrawn, where there is no `via`."""
    return tr("Parked · {who}", who=who_words(event.via)) if event.via else tr("Parked for your review")
