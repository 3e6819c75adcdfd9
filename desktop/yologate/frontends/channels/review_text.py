"""The review page, and the news of parked requests, as plain text and buttons."""

import time
from collections.abc import Callable, Mapping, Sequence

from yologate.frontends.channels import request_text
from yologate.frontends.channels.adapter import CardButton
from yologate.frontends.views.request_display import RequestDisplay
from yologate.frontends.views.review_display import display_group, display_parked, parked_count
from yologate.protocol.commands import ParkedRequest, ReviewGroup
from yologate.protocol.events import Ask
from yologate.text.formatting import one_line, paragraphs
from yologate.text.translation import tr


def how_to_allow(number: int) -> str:
    return tr("Type /review to see all that is parked, or “yes #{number}” to allow this.", number=number)


def news(asks: Sequence[Ask], total: int, number: int | None) -> tuple[str, str]:
    """A title and a text. `number` is that of a lone request which the chat has seen, and may allow."""
    way = how_to_allow(number) if number else tr("Type /review to see all that is parked.")
    if len(asks) > 1:
        return parked_count(total), way
    title = tr("Parked: {headline}", headline=one_line(asks[0].headline, request_text.MAX_HEADLINE))
    return title, f"{tr('The task goes on without it.')} {way}"


def page_title(number: int, count: int, page: int, pages: int) -> str:
    place = tr("page {page} of {pages}", page=page, pages=pages) if pages > 1 else ""
    return " · ".join(filter(None, [f"#{number} {parked_count(count)}", place]))


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _request(parked: ParkedRequest, number: int, calls: Callable[[RequestDisplay], str]) -> str:
    request, note = display_parked(parked)
    times = tr("Parked {time} · waits until {end}", time=_moment(parked.parked), end=_moment(parked.ask.expires))
    limit = "" if request_text.may_allow(parked.ask) else tr("Only the desktop can allow it.")
    remarks = " ".join(filter(None, [note, request.undo_sentence, limit]))
    return "\n".join(filter(None, [request_text.title(request, number), calls(request), remarks, times]))


def body(groups: Sequence[ReviewGroup], numbers: Mapping[str, int], calls: Callable[[RequestDisplay], str]) -> str:
    parts = []
    for group in groups:
        display = display_group(group)
        parts.append(tr("From “{title}”, in {folder}", title=display.title, folder=display.place))
        if display.done:
            parts += ["\n".join([display.done_heading, *(f"✓ {line}" for line in display.done)])]
            parts += [display.waiting_heading]
        parts += [_request(parked, numbers[parked.ask.id], calls) for parked in group.requests]
    return paragraphs(*parts)


def footer(number: int, allowable: Sequence[int], count: int, next_page: int) -> str:
    """`allowable` has the numbers of those, among the page's `count`, that a chat may allow."""
    ways = [tr("“no #{number}” refuses this whole page.", number=number)]
    if len(allowable) == count:
        ways = [tr("“yes #{number}” allows this whole page, and “no #{number}” refuses it.", number=number)]
    if allowable and count > 1:
        ways.append(tr("For a part, name each request, as in “yes #{number}”.", number=allowable[0]))
    if next_page:
        ways.append(tr("“/review {page}” shows the next.", page=next_page))
    return " ".join(ways)


def buttons(may_allow: bool, is_dangerous: bool, next_page: int) -> tuple[CardButton, ...]:
    allow = [CardButton("allow", tr("Allow"), "danger" if is_dangerous else "primary")] if may_allow else []
    more = [CardButton("review", tr("Next page"))] if next_page else []
    return CardButton("refuse", tr("Refuse")), *allow, *more
