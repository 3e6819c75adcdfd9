"""Changes of mode, and how each is announced. The mode itself is only ever in the store."""

import asyncio
import contextlib
import time
from collections.abc import Sequence

from yologate.approval.event_bus import EventBus
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.approval.pending_requests import PendingRequests
from yologate.platform.wall_clock_timer import WallClockTimer
from yologate.policy.wording import first_few
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Mode, Notice, Reply, WentSafe
from yologate.protocol.records import Decider, LogEntry
from yologate.store.conversations import YoloPeriod
from yologate.store.store import Store
from yologate.text.formatting import one_line
from yologate.text.translation import tr

MAX_SECONDS = 366 * 24 * 3600
MAX_NAMED = 8


class Modes:
    def __init__(self, store: Store, bus: EventBus, requests: PendingRequests, workspaces: OpenWorkspaces) -> None:
        self._store = store
        self._bus = bus
        self._requests = requests
        self._workspaces = workspaces
        self._timer = WallClockTimer(self.settle)
        self._unstored: set[str] = set()
        self._summaries: set[asyncio.Task[None]] = set()

    def is_yolo(self, conversation: str) -> bool:
        found = self._store.conversations.find(conversation)
        return found is not None and found.yolo

    def grant(self, conversation: str, seconds: float | None, for_task: bool, via: str, words: str = "") -> None:
        if seconds is not None and not 0 < seconds <= MAX_SECONDS:
            raise YologateError(tr("A time limit must be more than nothing, and at most a year."))
        self.settle()
        until = None if seconds is None else time.time() + seconds
        was = self._store.conversations.find(conversation)
        self._store.conversations.start_yolo(conversation, until, for_task)
        self._unstored.discard(conversation)
        if not was or (was.yolo, was.yolo_until, was.yolo_for_task) != (True, until, for_task):
            self._bus.publish(Mode(True, until, for_task, conversation=conversation))
        self._set_timer()
        if until is not None:
            end = time.strftime("%H:%M" if until - time.time() < 20 * 3600 else "%Y-%m-%d %H:%M", time.localtime(until))
            state = tr("Yolo is on until {time}.", time=end)
        else:
            state = tr("Yolo is on for this task.") if for_task else tr("Yolo is on in this conversation.")
        promise = tr("Deleting, overwriting, publishing, messages and forms still ask. Type /safe to go back.")
        self._announce(conversation, "yolo", [state, _cause(words, via), promise], via)
        self._requests.leave_to_mode(conversation, via)

    def revoke(self, conversation: str, via: str, words: str = "") -> None:
        """Holds although the database cannot be written, and then raises."""
        self._end_or_go_all_safe(conversation, _cause(words, via), via)

    def all_safe(self, via: str) -> int:
        """Holds, and is announced, although the database cannot be written."""
        with contextlib.suppress(YologateError):
            self._store.conversations.all_safe()
        periods = self._store.conversations.yolo_periods()
        for period in periods:
            self._announce_end(period.conversation.id, tr("Every conversation was put in safe mode."), via)
        self._bus.publish(WentSafe(via, len(periods)))
        return len(periods)

    def end_task(self, conversation: str | None = None) -> None:
        """Ends yolo that was for one task; by default everywhere, since no turn outlives a restart."""
        for found, _ in self._store.conversations.yolo_periods(conversation):
            if found.yolo_for_task:
                self._end_or_go_all_safe(found.id, tr("The task has ended."), "")

    def settle(self) -> None:
        """Tells of yolo that has ended in the store: by its time limit, or by `yologate safe` with no app running."""
        for found, _ in self._store.conversations.ending_yolo_periods():
            if not found.yolo:
                self._announce_end(found.id, tr("Yolo has ended."), "")
        self._set_timer()

    async def summarised(self) -> None:
        if self._summaries:
            await asyncio.wait(self._summaries)

    async def close(self) -> None:
        self._timer.set(None)
        await self.summarised()

    def _set_timer(self) -> None:
        periods = self._store.conversations.ending_yolo_periods()
        # One whose end could not be stored would ring for ever.
        ends = [it.yolo_until or 0 for it, _ in periods if it.yolo_until or not (it.yolo or it.id in self._unstored)]
        self._timer.set(min(ends, default=None))

    def _end_or_go_all_safe(self, conversation: str, cause: str, via: str) -> None:
        try:
            self._end(conversation, cause, via)
        except YologateError:
            # The one way to safe mode that needs no database.
            if self.is_yolo(conversation):
                self.all_safe(via)
            raise

    def _announce_end(self, conversation: str, cause: str, via: str) -> None:
        """For yolo that is over already, whether or not that can be stored."""
        try:
            self._end(conversation, cause, via)
        except YologateError:
            self._unstored.add(conversation)
            self._bus.publish(Mode(False, conversation=conversation))

    def _end(self, conversation: str, cause: str, via: str) -> None:
        period = next(iter(self._store.conversations.yolo_periods(conversation)), None)
        self._store.conversations.end_yolo(conversation, is_over=not (period and period.conversation.yolo))
        self._unstored.discard(conversation)
        sentences = [tr("Safe mode is on: every change asks first."), cause, tr("Type /yolo to stop the questions.")]
        if period:
            self._bus.publish(Mode(False, conversation=conversation))
        self._announce(conversation, "safe", sentences, via)
        if period:
            task = asyncio.create_task(self._summarise(period))
            self._summaries.add(task)
            task.add_done_callback(self._summaries.discard)

    def _announce(self, conversation: str, mode: str, sentences: Sequence[str], via: str) -> None:
        self._bus.keep(Reply(" ".join(filter(None, sentences)), "app", conversation=conversation))
        by: Decider = "user" if via else "gate"
        self._store.log.add(LogEntry(0, time.time(), conversation, "mode", mode, "ok", sentences[0], [], by, via))

    async def _summarise(self, period: YoloPeriod) -> None:
        conversation = period.conversation
        try:
            summary = await self._workspaces.summary(conversation.workspace, conversation.id, period.since)
        except YologateError:
            # Its workspace is gone, and with it all that there was to tell.
            return
        lines = [
            tr("Created: {paths}", paths=first_few(summary.created, MAX_NAMED)) if summary.created else "",
            tr("Changed: {paths}", paths=first_few(summary.changed, MAX_NAMED)) if summary.changed else "",
            tr("Deleted or moved: {paths}", paths=first_few(summary.deleted, MAX_NAMED)) if summary.deleted else "",
        ]
        if summary.steps and self._store.conversations.find(conversation.id):
            heading = tr("Steps that landed in yolo: {count}. /undo takes back the latest.", count=summary.steps)
            self._bus.tell(Notice("\n".join([heading, *filter(None, lines)]), heading, conversation=conversation.id))


def _cause(words: str, via: str) -> str:
    if words:
        return tr("You said “{words}”.", words=one_line(words, 80))
    return tr("You switched it in the tray.") if via == "tray" else tr("You switched it with a button.")
