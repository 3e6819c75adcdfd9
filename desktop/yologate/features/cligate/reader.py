"""Reads the two files in which CliGate keeps conversations, and no other: its credentials lie beside them."""

import contextlib
import datetime
import hashlib
import json
import os
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr, tr_count
from yologate.tools.text_file import read_bytes
from yologate.workspace.changes import FileView

CONVERSATIONS, DELIVERIES = "agent-channels/conversations.json", "agent-channels/deliveries.jsonl"
MAX_LIST_BYTES = 500_000_000
# A line can hold pictures.
MAX_LINE_BYTES = 64_000_000
MAX_NAMED_LINES = 5

_LIST_START = re.compile(r'"conversations"\s*:\s*\[\s*')
_BETWEEN = re.compile(r"\s*,?\s*")

Moment = str | float | None


class _Part(Struct):
    type: str = ""
    text: str | None = None
    name: str | None = None
    path: str | None = None


class _Payload(Struct, rename="camel"):
    text: str | None = None
    full_text: str | None = None
    ts: Moment = None
    assistant_run_id: str | None = None
    run_status: str | None = None
    input_parts: list[_Part] | None = None
    content_parts: list[_Part] | None = None
    images: list[Any] | None = None


class _Delivery(Struct, rename="camel"):
    conversation_id: str
    direction: Literal["inbound", "outbound"]
    id: str | None = None
    status: str | None = None
    payload: _Payload | None = None
    created_at: Moment = None


class _PageMessage(Struct, rename="camel"):
    """One that arrived in the web chat in the background."""

    content: str
    role: str = "assistant"
    created_at: Moment = None
    assistant_run_id: str | None = None
    run_status: str | None = None


class _Metadata(Struct, rename="camel"):
    """The yolo flag and the channel's tokens are beside this, and are left there."""

    ui_chat_messages: list[Any] | None = None


class _Conversation(Struct, rename="camel"):
    id: str
    title: str | None = None
    channel: str | None = None
    created_at: Moment = None
    updated_at: Moment = None
    metadata: _Metadata | None = None


class TranscriptEntry(NamedTuple):
    time: float
    is_users: bool
    text: str
    key: str
    # The key that it has if it was found in the list of conversations first.
    other_key: str = ""


@dataclass
class CligateTranscript:
    id: str
    title: str
    created: float
    updated: float
    # That of a scheduled task, which CliGate does not show.
    is_hidden: bool
    # By their keys.
    entries: dict[str, TranscriptEntry] = field(default_factory=dict)


def digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=10).hexdigest()


def _valid(text: str) -> str:
    """JavaScript cuts strings in the middle of an emoji."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _time(moment: Moment) -> float:
    """0 for none."""
    with contextlib.suppress(ValueError, OverflowError):
        if isinstance(moment, str):
            parsed = datetime.datetime.fromisoformat(moment)
            return parsed.replace(tzinfo=parsed.tzinfo or datetime.UTC).timestamp()
        if moment and moment > 0:
            # JavaScript counts in milliseconds, and chat platforms in seconds.
            return moment / 1000 if moment > 1e11 else moment
    return 0.0


def _text(payload: _Payload) -> str:
    parts = payload.input_parts or payload.content_parts or []
    words = payload.full_text or payload.text or "\n".join(part.text for part in parts if part.text)
    pictures = sum(part.type == "input_image" for part in parts) or len(payload.images or ())
    files = (f"[File: {part.name or part.path}]" for part in parts if part.type == "input_file")
    return _valid("\n".join(filter(None, [words, *["[Picture]"] * pictures, *files])))


class CligateReader:
    def __init__(self, folder: Path, stopped: threading.Event) -> None:
        self._folder, self._stopped = folder, stopped
        self.transcripts: dict[str, CligateTranscript] = {}
        self.problems: list[str] = []
        self.is_complete = True

    def read(self) -> None:
        if not os.path.lexists(self._folder / CONVERSATIONS):
            raise YologateError(
                tr("There is no {path}. Name CliGate's data folder with --from.", path=self._folder / CONVERSATIONS)
            )
        self._read_conversations()
        if os.path.lexists(self._folder / DELIVERIES):
            self._read_deliveries()
        elif self.transcripts:
            self.problems.append(tr("There is no {path}, which holds the messages.", path=self._folder / DELIVERIES))

    def _file(self, name: str) -> Path:
        path = Path(os.path.realpath(self._folder / name))
        if path.name != Path(name).name or not path.is_file():
            raise YologateError(tr("{path} is not a regular file.", path=self._folder / name))
        return path

    def _records(self) -> Iterator[object]:
        """One by one, so that those before a break are kept, and the app's other threads get their turn."""
        path = self._file(CONVERSATIONS)
        text = read_bytes(FileView(), path, str(path), MAX_LIST_BYTES).decode("utf-8-sig", errors="replace")
        start, decoder, count = _LIST_START.search(text), json.JSONDecoder(), 0
        at = start.end() if start else len(text)
        while not text.startswith("]", at):
            try:
                record, at = decoder.raw_decode(text, at)
            except (ValueError, RecursionError):
                problem = tr(
                    "{path} is half-written or damaged from line {line} on. Quit CliGate, and import again.",
                    path=path,
                    line=text.count("\n", 0, at) + 1,
                )
                if not count:
                    raise YologateError(problem) from None
                self.problems.append(problem)
                self.is_complete = False
                return
            yield record
            count, at = count + 1, gap.end() if (gap := _BETWEEN.match(text, at)) else at

    def _read_conversations(self) -> None:
        unreadable = 0
        for record in self._records():
            try:
                found = msgspec.convert(record, _Conversation)
            except msgspec.ValidationError:
                unreadable += 1
                continue
            times = _time(found.created_at), _time(found.updated_at)
            is_hidden = found.channel == "scheduled-task-scope"
            new = CligateTranscript(_valid(found.id), _valid(found.title or ""), *times, is_hidden)
            transcript = self.transcripts.setdefault(found.id, new)
            for item in (found.metadata and found.metadata.ui_chat_messages) or ():
                try:
                    it = msgspec.convert(item, _PageMessage)
                except msgspec.ValidationError:
                    unreadable += 1
                    continue
                key = digest(it.assistant_run_id or it.created_at, it.run_status or "", it.content)
                moment = _time(it.created_at) or transcript.updated
                if it.content.strip():
                    transcript.entries[key] = TranscriptEntry(moment, it.role == "user", _valid(it.content), key)
        if unreadable:
            self.problems.append(
                tr("Damaged records left out of {path}: {count}.", path=self._folder / CONVERSATIONS, count=unreadable)
            )

    def _lines(self) -> Iterator[bytes]:
        """Of a line that is too long, only the start."""
        with self._file(DELIVERIES).open("rb") as file:
            while line := file.readline(MAX_LINE_BYTES):
                if self._stopped.is_set():
                    raise YologateError(tr("Stopped."))
                yield line
                while len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
                    line = file.readline(MAX_LINE_BYTES)

    def _read_deliveries(self) -> None:
        damaged: list[int] = []
        orphans, moment = 0, 0.0
        for number, line in enumerate(self._lines(), 1):
            if line.isspace():
                continue
            try:
                delivery = msgspec.convert(json.loads(line), _Delivery)
            except (ValueError, msgspec.ValidationError, RecursionError):
                damaged.append(number)
                continue
            moment = _time(delivery.created_at) or moment
            if transcript := self.transcripts.get(delivery.conversation_id):
                _add_delivery(transcript, delivery, moment)
            else:
                orphans += 1
        if damaged:
            named = ", ".join(map(str, damaged[:MAX_NAMED_LINES])) + ", …" * (len(damaged) > MAX_NAMED_LINES)
            self.problems.append(
                tr_count(
                    len(damaged),
                    "{count} damaged line of {path} was left out: line {lines}.",
                    "{count} damaged lines of {path} were left out: lines {lines}.",
                    path=self._folder / DELIVERIES,
                    lines=named,
                )
            )
        if orphans:
            self.problems.append(tr("Messages left out because their conversation is missing: {count}.", count=orphans))


def _add_delivery(transcript: CligateTranscript, delivery: _Delivery, moment: float) -> None:
    payload, is_users = delivery.payload or _Payload(), delivery.direction == "inbound"
    text = _text(payload)
    # The user never saw a reply that failed or was held back.
    if not text.strip() or (not is_users and delivery.status in ("failed", "suppressed")):
        return
    key, other_key = digest(delivery.id or (delivery.created_at, is_users, text)), ""
    if payload.assistant_run_id and not is_users:
        other_key = digest(payload.assistant_run_id, payload.run_status or "", payload.full_text or payload.text)
        transcript.entries.pop(other_key, None)
    # On a channel the reply can be logged before the message, which then has the time of its arrival.
    arrived = _time(payload.ts) - 1e-4 if is_users and _time(payload.ts) else moment
    transcript.entries.setdefault(key, TranscriptEntry(arrived, is_users, text, key, other_key))
