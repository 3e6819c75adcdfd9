"""Events and answers with what the page needs to draw them: wording, lines to read, and parsed Markdown."""

import base64
import itertools
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from yologate.frontends.views.request_display import (
    CallDisplay,
    EffectGroup,
    display_request,
    undo_badges,
    undo_coverage,
)
from yologate.frontends.views.review_display import (
    display_group,
    display_parked,
    parked_count,
    parked_words,
    review_about,
)
from yologate.frontends.views.turn_text import plan_heading
from yologate.frontends.views.usage_text import NEARLY_FULL, context_share, context_text, spent_text, usage_details
from yologate.policy.effect_lines import EffectLine, effect_lines, text_lines
from yologate.policy.wording import action_name, answer_words, decider_words, result_word, status_word
from yologate.protocol import commands, events
from yologate.protocol.records import LogEntry, LogPage, SavedModel
from yologate.text.formatting import readable
from yologate.text.markdown import tree
from yologate.text.message_chunks import ChunkPosition, MessageChunk, markdown_pieces
from yologate.text.translation import current_language

View = dict[str, Any]

# Markdown parsed ahead for one frame, newest first. The page asks for the rest as it comes into sight.
PARSED_AHEAD = 20_000
RUN_LINES = 100
LONGEST_LINE = 4000


class ReviewList(msgspec.Struct, frozen=True):
    """The answer to Review, which has words of its own even where it is empty."""

    groups: list[commands.ReviewGroup]


def _plain(value: object) -> View:
    view: View = msgspec.to_builtins(value)
    return view


def runs(lines: Iterable[EffectLine]) -> list[tuple[str, str]]:
    """Neighbours of one look, joined: each is a look and a text that is quick to lay out."""

    joined: list[tuple[str, str]] = []
    for look, alike in itertools.groupby(lines, lambda line: line.look):
        parts = (text[at : at + LONGEST_LINE] for text, _ in alike for at in range(0, len(text) or 1, LONGEST_LINE))
        while run := list(itertools.islice(parts, RUN_LINES)):
            joined.append((look, "\n".join(run)))
    return joined


def _group(group: EffectGroup) -> View:
    pictures = [base64.b64encode(effect.picture).decode() for effect in group.effects if effect.picture]
    return group._replace(effects=[], call_summary="")._asdict() | {"lines": runs(group.lines()), "pictures": pictures}


def _call(display: CallDisplay) -> View:
    drawn = {"call": None, "lines": runs(text_lines(display.call.summary)), "groups": [*map(_group, display.groups)]}
    return _plain(replace(display.call, effects=[])) | display._asdict() | drawn


def _request(ask: events.Ask) -> View:
    display = display_request(ask)
    drawn = {"calls": [*map(_call, display.calls)], "undo_badges": undo_badges()}
    return _plain(replace(ask, calls=[])) | display._asdict() | drawn


def _parked(parked: commands.ParkedRequest) -> View:
    request, note = display_parked(parked)
    drawn = {"calls": [*map(_call, request.calls)], "undo_badge": undo_badges()[undo_coverage(request.calls)]}
    facts = {"id": parked.ask.id, "parked": parked.parked, "expires": parked.ask.expires, "note": note}
    return facts | {"headline": request.headline, "is_dangerous": request.is_dangerous} | drawn


def _review(groups: list[commands.ReviewGroup]) -> View:
    count = sum(len(group.requests) for group in groups)
    drawn = [
        display_group(group)._asdict()
        | {"conversation": group.conversation, "requests": [*map(_parked, group.requests)]}
        for group in groups
    ]
    return {"heading": parked_count(count), "about": review_about(count), "groups": drawn}


def _result(result: events.Result) -> View:
    return _plain(replace(result, effects=[], output="")) | {
        "word": result_word(result),
        "changes": runs(effect_lines(result.effects, result.summary)) if result.effects else [],
        "output": runs(text_lines(readable(result.output))) if result.output.strip() else [],
    }


def _entry(entry: LogEntry) -> View:
    return _plain(entry) | {"word": status_word(entry.status), "who": decider_words(entry), "tool": action_name(entry)}


def _usage(usage: events.Usage) -> View:
    share = context_share(usage) or 0
    words = {"context": context_text(usage), "spent": spent_text(usage), "details": usage_details(usage)}
    return _plain(usage) | words | {"share": share, "is_nearly_full": share >= NEARLY_FULL}


def _saved_model(model: SavedModel) -> View:
    """Without its settings: an address may hold a password."""
    effort = model.settings.effort if model.settings else ""
    return {"label": model.label, "is_default": model.is_default, "is_agent": not model.settings, "effort": effort}


def _piece(piece: MessageChunk, whole: str) -> View:
    fence = piece.place.fence
    if fence is None:
        return {"text": piece.text}
    return {
        "text": piece.text,
        "code": True,
        "language": fence.language if fence.start == piece.place.at else None,
        "continues": piece.continues,
        "starts_line": whole[piece.place.at - 1] == "\n",
    }


class PageViews:
    """For one page, in the order in which it is told things."""

    def __init__(self) -> None:
        self._to_parse = 0
        self.follow("")

    def follow(self, conversation: str) -> None:
        """Starts again, with no reply streaming."""
        self._conversation, self._streamed = conversation, ""
        self._pieces: list[MessageChunk] = []

    def of(self, value: object) -> object:
        self._to_parse = PARSED_AHEAD
        match value:
            case events.Idle() | events.Reply(source="model") | events.Waiting(restarts=True):
                if value.conversation == self._conversation:
                    self.follow(self._conversation)
                return self._event(value)
            case events.BaseEvent():
                return self._event(value)
            case commands.HistoryPage():
                # Requests reach the page with the overview.
                live = [self._event(event) for event in value.live if not isinstance(event, events.Ask)]
                kept = [self._event(event) for event in reversed(value.events)]
                usage = _usage(value.usage) if value.usage else None
                return {"events": kept[::-1], "more": value.more, "live": live, "usage": usage}
            case commands.Overview():
                pending = [self._event(ask) for ask in value.pending]
                return _plain(replace(value, pending=[])) | {"pending": pending, "model": value.is_set_up}
            case ReviewList():
                return _review(value.groups)
            case list():
                return [self.of(item) for item in value]
            case SavedModel():
                return _saved_model(value)
            case LogPage():
                return {"entries": [_entry(it) for it in value.entries], "questions_saved": value.questions_saved}
        return msgspec.to_builtins(value)

    def _event(self, event: events.BaseEvent) -> View:
        match event:
            case events.Delta():
                return _plain(replace(event, text="")) | self._stream(event.text)
            case events.Reply(source="model"):
                return _plain(event) | {
                    "pieces": self._parsed(list(markdown_pieces(event.text, ChunkPosition())), event.text)
                }
            case events.Usage():
                return _usage(event)
            case events.Planned():
                return _plain(event) | {"heading": plan_heading(event.steps)}
            case events.Output():
                return _plain(replace(event, text=readable(event.text)))
            case events.Result():
                return _result(event)
            case events.Ask():
                return _request(event)
            case events.Answered():
                return _plain(event) | {"words": answer_words(event)}
            case events.Parked():
                return _plain(event) | {"words": f"{parked_words(event)} · {event.headline}"}
            case events.Configured():
                return {"type": "configured", "language": current_language(), "theme": event.settings.theme}
        return _plain(event)

    def _stream(self, more: str) -> View:
        """The pieces that replace those after the first `keep`."""
        self._streamed += more
        keep = max(0, len(self._pieces) - 2)
        fresh = list(markdown_pieces(self._streamed, self._pieces[keep].place if keep else ChunkPosition()))
        self._pieces[keep:] = fresh
        return {"keep": keep, "pieces": self._parsed(fresh, self._streamed)}

    def _parsed(self, pieces: list[MessageChunk], whole: str) -> list[View]:
        views = [_piece(piece, whole) for piece in pieces]
        for view in reversed(views):
            if self._to_parse > 0 and "code" not in view:
                view["tree"] = tree(view["text"])
                self._to_parse -= len(view["text"])
        return views
