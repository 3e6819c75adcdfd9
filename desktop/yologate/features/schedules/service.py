"""Keeps the schedules, and starts each run when its time has come."""

import functools
import secrets
import time
from collections.abc import Callable
from datetime import datetime, tzinfo

from yologate.approval.event_bus import EventBus
from yologate.approval.pending_requests import PendingRequests
from yologate.conversation.external_agents import ExternalAgents
from yologate.conversation.modes import Modes
from yologate.conversation.opening import add_conversation, move_conversation
from yologate.conversation.service_host import ServiceHost
from yologate.conversation.sessions import Sessions
from yologate.conversation.titles import MAX_TITLE, title_from
from yologate.features.schedules import commands
from yologate.features.schedules.commands import SaveSchedule, Schedule
from yologate.features.schedules.phrase_parser import read_timing
from yologate.features.schedules.store import ScheduleStore, StoredSchedule
from yologate.features.schedules.timing import Once, from_text, to_text, zone_named
from yologate.platform.wall_clock_timer import WallClockTimer
from yologate.policy.fetch_rules import urls_in
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Changed, Error, Event, Idle, Notice, Removed, Said
from yologate.protocol.service import Handlers, Service
from yologate.store.store import Store
from yologate.text.formatting import one_line
from yologate.text.translation import tr

MAX_SCHEDULES = 200
MAX_TASK = 20_000
PREVIEWED = 3
# A run that starts later than this says so.
LATE_SECONDS = 120
# If a schedule was served further ahead than this, the clock was wrong then or is now.
MOST_AHEAD = 25 * 3600

_Zones = Callable[[str], tzinfo]


def check_task(task: str) -> None:
    if not 0 < len(task.strip()) <= MAX_TASK:
        raise YologateError(tr("A schedule's task has 1 to {limit} characters.", limit=f"{MAX_TASK:,}"))


def _local(moment: float, zone: tzinfo | None) -> str:
    return datetime.fromtimestamp(moment, zone).strftime("%a %Y-%m-%d %H:%M %Z").strip()


def _next_run(entry: StoredSchedule, zones: _Zones) -> float | None:
    return None if entry.paused else from_text(entry.timing).after(entry.served, zones(entry.zone))


class Scheduler(Service):
    def __init__(
        self,
        store: Store,
        bus: EventBus,
        requests: PendingRequests,
        modes: Modes,
        sessions: Sessions,
        services: ServiceHost,
    ) -> None:
        self._store, self._bus, self._requests, self._modes = store, bus, requests, modes
        self._sessions, self._services, self._stored = sessions, services, ScheduleStore(store.database)
        self._timer = WallClockTimer(self._run_due)
        # When the clock was found to be far behind each schedule. Either may be wrong, so this is not stored.
        self._behind_since: dict[str, float] = {}
        self._bus.watch(self._on_event, attends=False)

    def handlers(self) -> Handlers:
        return {
            commands.ListSchedules: lambda _: self.all(),
            commands.PreviewSchedule: lambda it: self.preview(it.when, it.zone),
            commands.SaveSchedule: self.save,
            commands.PauseSchedule: lambda it: self.pause(it.id, it.paused),
            commands.RunSchedule: self._run_now,
            commands.RemoveSchedule: lambda it: self.remove(it.id, it.via),
        }

    async def reside(self) -> None:
        self._run_due()

    async def close(self) -> None:
        self._timer.set(None)

    def _entry(self, id: str) -> StoredSchedule:
        if entry := self._stored.find(id):
            return entry
        raise YologateError(tr("There is no schedule {id}.", id=id))

    def _shown(self, entry: StoredSchedule, zones: _Zones) -> Schedule:
        conversation = self._bus.with_state(self._store.conversations.get(entry.conversation))
        next_run = _next_run(self._with_clock_corrected(entry), zones)
        return Schedule(conversation, entry.task, entry.words, entry.zone, bool(entry.paused), entry.last_run, next_run)

    def all(self) -> list[Schedule]:
        zones = functools.cache(zone_named)
        return sorted((self._shown(it, zones) for it in self._stored.all()), key=lambda it: it.conversation.title)

    def find(self, id: str) -> Schedule:
        return self._shown(self._entry(id), zone_named)

    def preview(self, when: str, zone: str) -> list[str]:
        there, runs = zone_named(zone.strip()), list[str]()
        moment: float | None = time.time()
        timing = read_timing(when, datetime.fromtimestamp(time.time(), there))
        while moment and len(runs) < PREVIEWED and (moment := timing.after(moment, there)):
            runs.append(_local(moment, there))
        return runs

    def save(self, wanted: SaveSchedule) -> Schedule:
        task, when, zone, now = wanted.task.strip(), wanted.when.strip(), wanted.zone.strip(), time.time()
        check_task(task)
        is_new = wanted.id is None
        if is_new and len(self._stored.all()) >= MAX_SCHEDULES:
            raise YologateError(tr("There can be at most {limit} schedules.", limit=MAX_SCHEDULES))
        blank = StoredSchedule(f"schedule-{secrets.token_hex(3)}", "", "", "", "", False, now, None)
        entry = (blank if wanted.id is None else self._entry(wanted.id))._replace(task=task)
        # "In 10 minutes" does not start afresh because the task was reworded.
        if is_new or (when, zone) != (entry.words, entry.zone):
            timing = read_timing(when, datetime.fromtimestamp(now, zone_named(zone)))
            entry = entry._replace(words=when, zone=zone, timing=to_text(timing), served=now)
        title = one_line(wanted.title.strip(), MAX_TITLE) or title_from(task)
        if is_new:
            add_conversation(self._store, self._bus, entry.conversation, wanted.workspace, title)
        else:
            if wanted.workspace:
                move_conversation(self._store, self._bus, entry.conversation, wanted.workspace)
            if wanted.title.strip():
                self._store.conversations.rename(entry.conversation, title)
            self._bus.relist(entry.conversation)
        self._stored.put(entry)
        self._changed(entry.conversation)
        return self.find(entry.conversation)

    def pause(self, id: str, paused: bool) -> None:
        if (entry := self._entry(id)).paused != paused:
            self._stored.put(entry._replace(paused=paused, served=time.time()))
            self._changed(id)

    def remove(self, id: str, via: str) -> None:
        self._stored.remove(self._entry(id).conversation)
        if self._modes.is_yolo(id):
            self._modes.revoke(id, via)
        self._changed(id)

    def _changed(self, id: str) -> None:
        self._bus.trouble(id, "")
        self._bus.publish(Changed(commands.TOPIC))
        self._run_due()

    def _on_event(self, event: Event) -> None:
        id = event.conversation
        if isinstance(event, Error) and id in self._requests.scheduled:
            self._fail(id, event.message)
        elif isinstance(event, Idle):
            self._requests.scheduled.discard(id)
        elif isinstance(event, Removed):
            self._bus.trouble(id, "")

    def _fail(self, id: str, cause: str) -> None:
        title = self._store.conversations.get(id).title
        self._bus.trouble(id, tr("The schedule “{title}” failed: {cause}", title=title, cause=cause))

    def _run_due(self) -> None:
        if not self._services.is_resident:
            return
        zones = functools.cache(zone_named)
        coming = []
        for entry in self._stored.all():
            try:
                coming.append(self._run_if_due(entry, zones))
            except YologateError as error:
                self._fail(entry.conversation, str(error))
        self._timer.set(min(filter(None, coming), default=None))

    def _run_if_due(self, entry: StoredSchedule, zones: _Zones) -> float | None:
        """However many runs were missed, one is made. Gives the time of the next."""
        now = time.time()
        due = _next_run(self._with_clock_corrected(entry), zones)
        if due is None or due > now:
            return due
        entry = entry._replace(served=now)
        when = _local(due, zones(entry.zone))
        if entry.conversation in self._requests.scheduled:
            self._stored.put(entry)
            text = tr("The run of {time} was left out, since the one before has not ended.", time=when)
            self._bus.keep(Notice(text, conversation=entry.conversation))
        else:
            self._start(entry, tr("This run was due at {time}.", time=when) if now - due > LATE_SECONDS else "")
        return _next_run(entry, zones)

    def _with_clock_corrected(self, entry: StoredSchedule) -> StoredSchedule:
        """A schedule that repeats does not wait for a clock that is far behind it. One that is done stays done."""
        now = time.time()
        if entry.served <= now + MOST_AHEAD or isinstance(from_text(entry.timing), Once):
            self._behind_since.pop(entry.conversation, None)
            return entry
        since = self._behind_since[entry.conversation] = min(now, self._behind_since.get(entry.conversation, now))
        return entry._replace(served=since)

    def _run_now(self, command: commands.RunSchedule) -> None:
        entry = self._entry(command.id)
        if command.id in self._requests.scheduled:
            raise YologateError(tr("It is running already."))
        self._start(entry, "")

    def _start(self, entry: StoredSchedule, remark: str) -> None:
        """The task goes straight to the model: no word in it is consent or a command."""
        id = entry.conversation
        self._stored.put(entry._replace(last_run=time.time()))
        self._bus.trouble(id, "")
        self._store.conversations.touch(id)
        self._bus.relist(id)
        self._store.facts(id).add("url", urls_in(entry.task))
        self._bus.keep(Said(entry.task, "schedule", conversation=id))
        if remark:
            self._bus.keep(Notice(remark, conversation=id))
        self._requests.scheduled.add(id)
        lead = f"[Scheduled run, {_local(time.time(), None)}. It is scheduled already: do the task once, now.]"
        task = f"{lead}\n{entry.task}"
        if not self._services.service(ExternalAgents).assign(id, task):
            self._sessions.get(id).address_model(task)
        self._bus.publish(Changed(commands.TOPIC))
