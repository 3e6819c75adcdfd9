"""A request as plain text and buttons. Whatever a model or a file wrote stays on lines that are marked as theirs."""

from collections.abc import Iterator

from yologate.config.settings_file import load_settings
from yologate.frontends.channels.adapter import CardButton
from yologate.frontends.channels.settings import ChatSettings
from yologate.frontends.views.request_display import CallDisplay, RequestDisplay
from yologate.protocol.events import Ask
from yologate.text.formatting import one_line
from yologate.text.translation import tr

MAX_HEADLINE = 200
MAX_LABEL = 36


def may_allow(ask: Ask) -> bool:
    return ask.routine or not ask.calls or load_settings().of(ChatSettings).approve_in_chat


def title(request: RequestDisplay, number: int) -> str:
    return f"#{number} {one_line(request.headline, MAX_HEADLINE)}"


def _call_line(number: int, display: CallDisplay, width: int | None = None) -> str:
    return one_line(f"{number}. {display.call.tool}: {display.call.summary}", width)


def _details(call: CallDisplay) -> Iterator[str]:
    for group in call.groups:
        yield group.heading
        yield from (f"│ {line.text}" for line in group.lines())


def origin(ask: Ask) -> str:
    return tr(
        "From “{title}”, in {folder}", title=one_line(ask.title or ask.conversation), folder=one_line(ask.workspace)
    )


def whole(request: RequestDisplay) -> str:
    calls = ("\n".join([_call_line(number, call), *_details(call)]) for number, call in enumerate(request.calls, 1))
    return "\n\n".join(calls)


def outline(request: RequestDisplay) -> str:
    """In place of `whole`, where that comes as a file."""
    calls = (_call_line(number, call, MAX_HEADLINE) for number, call in enumerate(request.calls, 1))
    return "\n".join([*calls, tr("This is too long for messages. The file above has all of it.")])


def boxes(request: RequestDisplay) -> tuple[str, ...]:
    return tuple(_call_line(number, call, MAX_LABEL) for number, call in enumerate(request.calls, 1))


def footer(ask: Ask, request: RequestDisplay, number: int, is_group: bool, is_alone: bool) -> str:
    sentences = list(filter(None, [request.why, request.undo_sentence]))
    if ask.parks is not None:
        sentences.append(tr("Unanswered, it is parked for your review."))
    if not may_allow(ask):
        return " ".join([*sentences, tr("Only the desktop can allow it. Type no to refuse it.")])
    ways = [tr("Type yes, or no with a reason if you like.")]
    if len(request.calls) > 1:
        ways.append(tr("A typed yes allows every call; “only 1 2” allows just those."))
    if "folder" in request.offers:
        ways.append(request.typed_folder_offer)
    if "project" in request.offers:
        ways.append(request.typed_project_offer)
    if ask.can_park:
        ways.append(tr("“later” parks it now."))
    if not is_alone:
        ways.append(tr("Others are waiting too, so add its number, as in “yes #{number}”.", number=number))
    if is_group:
        ways.append(tr("Only the owner's answer counts, and it has to mention the bot or reply to it."))
    return f"{' '.join(sentences)}\n{' '.join(ways)}"


def buttons(ask: Ask, request: RequestDisplay) -> tuple[CardButton, ...]:
    """The id of an offer's button is its `Answer.also`."""
    others = CardButton("refuse", tr("Refuse")), *([CardButton("later", tr("Later"))] if ask.can_park else [])
    if not may_allow(ask):
        return others
    allow = CardButton("allow", tr("Allow"), "danger" if request.is_dangerous else "primary")
    return *others, allow, *(CardButton(offer, name) for offer, name in request.offers.items())
