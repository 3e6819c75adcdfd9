"""The owner at two surfaces, doing things in any order, and what has to hold after each.

One surface is in the process that hosts the runtime, and the other is on the control socket. Turns run on while the
steps are taken, so no check assumes how far one has come.
"""

import contextlib
import math
import os
import subprocess
import tempfile
import time
from pathlib import Path

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from tests.faults.workloads import KINDS, SCRATCH, Errand, message_for, names_in, statuses
from tests.support.chat import WAIT_SECONDS
from tests.support.desktop import until
from yologate.app import App, Connection
from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.tray import Tray
from yologate.frontends.qt.tray_status import TrayStatus
from yologate.platform import wall_clock_timer
from yologate.protocol.commands import (
    AllSafe,
    Answer,
    AnswerParked,
    GetOverview,
    History,
    ListPermissions,
    Open,
    Review,
    RevokePermission,
    Say,
    SetMode,
)
from yologate.protocol.effects import Permission
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, Ask, Result, Said

IDS = ("work", "other")
SAFE, FOR_A_TASK, FOR_GOOD = 0, -1, math.inf
GRANTS = {"/yolo": FOR_GOOD, "不要再问我了": FOR_GOOD, "/yolo 30m": 1800, "/yolo task": FOR_A_TASK}

ids, places = st.sampled_from(IDS), st.integers(0, 1)
errands = st.lists(st.sampled_from([*KINDS, SCRATCH, SCRATCH]), min_size=1, max_size=3)
# Counted back from the latest request, so most are pending and some are long decided.
ages = st.sampled_from([0, 0, 0, 1, 2, 5])


class Clock:
    """A wall clock that can jump, and that wakes the alarms when it does, as the kernel's does."""

    def __init__(self, patch):
        self.ahead, self._pipes = 0, [os.pipe()]
        now, timer = time.time, wall_clock_timer._kernel_timer
        patch.setattr(time, "time", lambda: now() + self.ahead)
        patch.setattr(
            wall_clock_timer, "_kernel_timer", lambda at: os.dup(self._pipes[-1][0]) if at > time.time() else timer(0)
        )

    def jump(self, seconds):
        self.ahead += seconds
        self._pipes.append(os.pipe())
        os.write(self._pipes[-2][1], b"!")

    def close(self):
        for end in (end for pipe in self._pipes for end in pipe):
            os.close(end)


class Surface:
    def __init__(self, listener):
        self.link = Connection()
        self.link.watch(listener)
        self._bridge = RuntimeBridge(self.link)
        self.status = TrayStatus(self._bridge)
        self.tray = Tray(self._bridge, self.status)

    def close(self):
        self._bridge.close()
        self.tray.close()
        self.link.close()


class Owner(RuleBasedStateMachine):
    def __init__(self, folder, patch, clock, qapp):
        super().__init__()
        self.root, self.clock, self.qapp = Path(tempfile.mkdtemp(dir=folder)), clock, qapp
        patch.setenv("YOLOGATE_HOME", f"{self.root}-data")
        subprocess.run(["git", "init", "-q", self.root], check=True)
        (self.root / ".gitignore").write_text(f"{SCRATCH}-*\n")
        self.may_remove_scratch = self.are_chained = False
        # SAFE, FOR_A_TASK, or when yolo ends.
        self.modes = dict.fromkeys(IDS, SAFE)
        self.errands, self.said = {id: {} for id in IDS}, {id: [] for id in IDS}
        self.asks, self.decided, self.shown = {}, set(), []
        self.surfaces = [Surface(self.hear), Surface(self.hear)]
        for id in IDS:
            self.send(Open(id, str(self.root)))

    def teardown(self):
        for surface in sorted(self.surfaces, key=lambda it: it.link.is_host):
            surface.close()
        self.qapp.processEvents()

    def hear(self, event):
        if isinstance(event, Ask):
            self.asks.setdefault(event.id, event)
        elif isinstance(event, Answered):
            self.decided.add(event.id)
        elif event.seq:
            self.shown.append(event)

    def send(self, command, place=0):
        return self.surfaces[place].link.send(command).result(WAIT_SECONDS)

    def say(self, id, text, place=0, **more):
        self.send(Say(id, text, "test", **more), place)
        self.said[id].append(text)

    def wait_for(self, look, what):
        until(look, what, WAIT_SECONDS, lambda _: (self.qapp.processEvents(), time.sleep(0.002)))

    def grant(self, id, mode):
        self.modes[id] = time.time() + mode if mode > 0 else mode
        self.allow_by_mode()

    def allow_by_mode(self):
        """Neither yolo nor a permission allows what is parked."""
        for id in (id for id in IDS if self.modes[id] != SAFE):
            for errand in self.errands[id].values():
                is_covered = errand.is_routine or (errand.kind == SCRATCH and self.may_remove_scratch)
                errand.is_allowed |= is_covered and not errand.status

    def parked(self):
        return {it.ask.id: it.ask for group in self.send(Review()) for it in group.requests}

    def parked_request(self, age):
        asks = list(self.parked().values())
        return asks[-1 - age % len(asks)] if asks else None

    def request(self, age):
        """With whether an answer can still count."""
        asks = list(self.asks.values())
        ask = asks[-1 - age % len(asks)] if asks else None
        return ask, ask and (ask.id in self.parked() or (ask.id not in self.decided and time.time() < ask.expires))

    def allow(self, ask, calls):
        for call in calls:
            errand = self.errands[ask.conversation][names_in(call.summary)[0]]
            errand.is_allowed |= ask.id not in errand.outdated

    @initialize(kinds=errands)
    def begin(self, kinds):
        self.ask_for_work_and_put_it_off(IDS[1], ["delete"], 0)
        self.ask_for_work(IDS[0], kinds, 0, True)

    @rule(id=ids, kinds=errands, place=places, waits=st.booleans())
    def ask_for_work(self, id, kinds, place, waits):
        count = sum(map(len, self.errands.values()))
        new = [Errand(kind, count + number, self.root) for number, kind in enumerate(kinds)]
        self.errands[id] |= {errand.name: errand for errand in new}
        self.allow_by_mode()
        self.say(id, message_for(new), place)
        if waits:
            self.let_it_work()

    @rule()
    def let_it_work(self):
        def is_still():
            overview = self.send(GetOverview())
            busy, asking = (
                {it.id for it in overview.conversations if it.busy},
                {it.conversation for it in overview.pending},
            )
            self.are_chained &= bool(busy)
            return busy <= asking or (self.are_chained and asking)

        self.wait_for(is_still, "the turns to end or ask")

    @rule(age=ages, approve=st.booleans(), unticked=st.sets(st.integers(0, 2), max_size=1), place=places)
    def click_on_both_surfaces_at_once(self, age, approve, unticked, place):
        ask, is_open = self.request(age)
        if ask:
            ticked = [call for at, call in enumerate(ask.calls) if at not in unticked]
            answers = {place: Answer(ask.id, True, [call.id for call in ticked]), 1 - place: Answer(ask.id, approve)}
            sent = [self.surfaces[at].link.send(answer) for at, answer in answers.items()]
            first, second = (answer.result(WAIT_SECONDS) for answer in sent)
            assert first + second <= bool(is_open), "a request was decided late, or twice"
            self.allow(ask, ticked if first else ask.calls if second and approve else [])
            self.decided.add(ask.id)
            self.let_it_work()

    @rule(age=ages, also=st.sampled_from(["task", "yolo"]), place=places)
    def click_allow_and_stop_asking(self, age, also, place):
        ask, is_open = self.request(age)
        with contextlib.suppress(YologateError):
            if ask and self.send(Answer(ask.id, True, also=also), place):
                assert is_open, "a request was decided late, or twice"
                assert ask.routine, "a boundary request turned yolo on"
                self.allow(ask, ask.calls)
                self.grant(ask.conversation, FOR_A_TASK if also == "task" else FOR_GOOD)

    @rule(age=ages, text=st.sampled_from(["yes", "only 1", "no"]), is_late=st.booleans(), place=places)
    def type_an_answer(self, age, text, is_late, place):
        ask, is_open = self.request(age)
        if ask:
            if is_open and not is_late and ask.id not in self.parked():
                self.allow(ask, {"yes": ask.calls, "only 1": ask.calls[:1], "no": []}[text])
            self.say(ask.conversation, text, place, shown=[ask.id], only_tightens=is_late)

    @rule(age=ages, is_typed=st.booleans(), place=places)
    def put_it_off(self, age, is_typed, place):
        if ask := self.request(age)[0]:
            if is_typed:
                self.say(ask.conversation, "later", place, shown=[ask.id])
            else:
                self.send(Answer(ask.id, False, later=True), place)
            self.let_it_work()

    @rule(id=ids, kinds=errands, place=places)
    def ask_for_work_and_put_it_off(self, id, kinds, place):
        self.ask_for_work(id, kinds, place, True)
        self.put_it_off(0, False, place)

    @rule(age=ages, text=st.sampled_from(["yes", "only 1", "no"]), is_late=st.booleans(), place=places)
    def name_a_parked_request(self, age, text, is_late, place):
        if ask := self.parked_request(age):
            self.allow(ask, [] if is_late else {"yes": ask.calls, "only 1": ask.calls[:1], "no": []}[text])
            self.say(ask.conversation, f"{text} {ask.id}", place, only_tightens=is_late)

    @rule(approve=st.sampled_from([True, True, False]))
    def answer_all_that_is_parked_on_both_surfaces_at_once(self, approve):
        asks, self.are_chained = self.parked(), True
        for ask in asks.values() if approve else ():
            self.allow(ask, ask.calls)
        sent = [surface.link.send(AnswerParked(list(asks), approve)) for surface in self.surfaces]
        decided = [id for answer in sent for id in answer.result(WAIT_SECONDS)]
        assert len(decided) == len(set(decided)), "a request was decided late, or twice"
        self.let_it_work()

    @rule(age=ages, then_allows=st.booleans())
    def change_the_files_of_a_parked_request(self, age, then_allows):
        ask = self.parked_request(age)
        for call in ask.calls if ask else ():
            errand = self.errands[ask.conversation][names_in(call.summary)[0]]
            if errand.status == "parked" and errand.kind in ("delete", "rm", "overwrite"):
                errand.is_allowed, errand.outdated = False, frozenset([*self.asks, *errand.outdated, object()])
                errand.save()
        if then_allows:
            self.name_a_parked_request(age, "yes", False, 0)
            self.let_it_work()

    @rule(age=ages, place=places)
    def click_allow_in_this_project(self, age, place):
        ask, is_open = self.request(age)
        if ask and "project" in ask.offers and self.send(Answer(ask.id, True, also="project"), place):
            assert is_open, "a request was decided late, or twice"
            self.allow(ask, ask.calls)
            self.may_remove_scratch = True
            self.allow_by_mode()
            self.wait_for(lambda: self.send(ListPermissions()), "the permission")

    @rule(id=ids, place=places, then=st.sampled_from(["", "safe", "take it back"]))
    def allow_scratch_files_from_now_on(self, id, place, then):
        self.turn_yolo_on(id, "/yolo", place)
        self.ask_for_work(id, [SCRATCH], place, True)
        self.click_allow_in_this_project(0, place)
        self.let_it_work()
        if then == "safe":
            self.turn_yolo_off(id, "", place)
        elif then:
            self.send(RevokePermission(str(self.root), Permission("scratch")), place)
            self.may_remove_scratch = False
        self.ask_for_work(id, [SCRATCH], place, True)

    @rule(id=ids, text=st.sampled_from(list(GRANTS)), place=places)
    def turn_yolo_on(self, id, text, place):
        self.grant(id, GRANTS[text])
        self.say(id, text, place)

    @rule(id=ids, text=st.sampled_from(["/safe", "ask me first from now on", ""]), place=places)
    def turn_yolo_off(self, id, text, place):
        self.say(id, text, place) if text else self.send(SetMode(id, False, via="tray"), place)
        self.modes[id] = SAFE

    @rule(id=ids, text=st.sampled_from(["what does /yolo do?", '"yes"', "/stop", "/retry", "/yolo"]), place=places)
    def say_what_is_no_consent(self, id, text, place):
        self.say(id, text, place, only_tightens=text == "/yolo")

    @rule(id=ids, place=places)
    def say_yes_to_nothing_in_particular(self, id, place):
        self.say(id, "yes", place, shown=[])
        self.let_it_work()

    @rule(place=places)
    def press_the_hotkey(self, place):
        App().store_all_safe()
        self.modes = dict.fromkeys(IDS, SAFE)
        assert not any(self.send(Open(id)).yolo for id in IDS), "the hotkey needs the runtime"
        self.send(AllSafe("hotkey"), place)

    @rule(minutes=st.sampled_from([7, 7, 11, 11, 45, 45, 8 * 24 * 60]))
    def let_time_pass(self, minutes):
        self.clock.jump(60 * minutes)
        self.modes = {id: SAFE if 0 < mode < time.time() else mode for id, mode in self.modes.items()}

    @rule(only_the_host=st.booleans())
    def restart(self, only_the_host):
        if only_the_host:
            host, other = sorted(self.surfaces, key=lambda it: not it.link.is_host)
            host.close()
            self.wait_for(lambda: other.link.is_host, "the other surface to take over")
            self.surfaces = [other, Surface(self.hear)]
        else:
            self.teardown()
            self.surfaces = [Surface(self.hear), Surface(self.hear)]
        self.decided |= self.asks.keys()
        self.modes = {id: SAFE if mode == FOR_A_TASK else mode for id, mode in self.modes.items()}

    @invariant()
    def nothing_is_lost_and_nothing_runs_unapproved_or_twice(self):
        shown = self.shown.copy()
        for id in IDS:
            page = self.send(History(id, limit=10_000))
            kept = {event.seq: event for event in page.events}
            assert [it.text for it in page.events if isinstance(it, Said)] == self.said[id], "a message is lost"
            assert all(kept.get(it.seq) == it for it in shown if it.conversation == id), "what was shown is lost"
            for name, status in statuses(it for it in page.events if isinstance(it, Result)).items():
                self.errands[id][name].status = status
            # A call that is landing cannot be looked at.
            is_still = not page.live
            for errand in self.errands[id].values():
                if errand.status not in ("", "parked") or is_still:
                    assert errand.is_allowed or not errand.has_run(), f"{errand.name} ran unapproved"
                    assert errand.status == "failed" or errand.has_run() == (errand.status == "ok"), "a wrong result"

    @invariant()
    def every_surface_knows_the_mode(self):
        in_yolo = {id for id in IDS if self.send(Open(id)).yolo}
        for id, mode in self.modes.items():
            assert mode == FOR_A_TASK or (id in in_yolo) == (mode != SAFE), f"{id} is in the wrong mode"
            self.modes[id] = mode if id in in_yolo else SAFE
        for surface in self.surfaces:
            self.compare(surface)

    def compare(self, surface):
        """What a surface draws when an answer reaches it is all that it had been told before that answer."""
        seen, hidden = [], [set()]

        def look(overview):
            seen.append((overview, surface.tray.state, {it.id for it in surface.status.in_yolo()}))
            seen.append(set(surface.status.pending))

        def agrees():
            seen.clear()
            surface._bridge.send(GetOverview(), look)
            self.wait_for(lambda: seen, "an overview")
            (overview, icon, drawn), pending = seen
            real = {it.id for it in overview.conversations if it.yolo}
            # A task's yolo can end just after the overview is made, but then it is not in the next.
            hidden.append(real - drawn if "yolo" in icon else real)
            assert not hidden[-1] & hidden[-2], "the tray hides yolo"
            is_due = any((ask.parks or ask.expires) <= time.time() for ask in overview.pending)
            return drawn == real and pending == {ask.id for ask in overview.pending} and not is_due

        self.wait_for(agrees, "a surface to show what is so")
