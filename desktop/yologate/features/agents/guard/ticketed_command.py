"""An agent's shell command, from its hook until the wrapper command has its result."""

import asyncio
import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from yologate.approval.call import PendingCall
from yologate.approval.call_context import Caller
from yologate.approval.command_plans import PendingCommand
from yologate.approval.event_bus import EventBus
from yologate.approval.external_calls import NO_TIME_LIMIT, LastFolder
from yologate.approval.result_formatting import CallResult
from yologate.approval.result_log import GO_ON, NO_OTHER_ROUTE
from yologate.conversation.session import Session
from yologate.features.agents.guard.output_relay import OutputRelay
from yologate.features.agents.guard.shell import AgentShell, from_the_root
from yologate.features.agents.guard.tickets import Ticket
from yologate.features.agents.shell_definitions import ShellDefinitions
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Answered, Ask, Event, Output, Parked
from yologate.text.error_messages import unless_stopped
from yologate.text.translation import tr

# The hook waits this long for a trial run in the sandbox. A longer one goes on, and the wrapper command waits for it.
TRIAL_RUN_SECONDS = 10
# How long what was tried or allowed in the hook is kept for the wrapper command, which then starts afresh.
HELD_SECONDS = 120
# A quicker command's output is given once, whole, and only if it is let through.
STREAM_AFTER_SECONDS = 3
# A call that comes sooner after a command's start was made along with it.
TOGETHER_SECONDS = 1
# For a server to open its port before the call that needs it.
START_SECONDS = 2

_ASKING = "yologate: Asking the user: {}. This command ends once they have answered.\n"


def refusal(passed: CallResult, caller: Caller) -> YologateError:
    """Why a call did not go through, for the agent's model."""
    result, lines = passed.result, [passed.output]
    if result.status == "denied" or result.parked:
        lines.insert(0, tr("Held, since it needs a yes: {why}", why=f"{result.headline}."))
    if result.parked:
        lines.append(GO_ON)
    elif result.status == "denied" and not caller.is_attended:
        lines.append(tr("The user can answer only while the Yologate app is running."))
    if result.status in ("denied", "refused"):
        lines.append(NO_OTHER_ROUTE)
    return YologateError(" ".join(lines))


class TicketedCommand:
    """It may begin in the hook, where it stops short of carrying anything out until its ticket is redeemed."""

    def __init__(
        self,
        bus: EventBus,
        session: Session,
        workspace: str,
        ticket: Ticket,
        caller: Caller,
        definitions: ShellDefinitions,
    ) -> None:
        self.ticket, self._loop = ticket, asyncio.get_running_loop()
        self._tool = AgentShell(from_the_root(ticket, workspace), ticket, asyncio.Event(), LastFolder(), definitions)
        self._call = PendingCall.of(ticket.conversation, self._tool)
        self._caller = dataclasses.replace(caller, release=self._hold)
        self.is_redeemed, self._is_handed_over = asyncio.Event(), asyncio.Event()
        self.relay = OutputRelay(bool(ticket.background))
        # The id of its request, while that is pending.
        self.request = ""
        self._timer: asyncio.TimerHandle | None = None
        stop_watching = bus.watch(self._on_event, attends=False)
        # When its ticket was redeemed.
        self._since: float | None = None
        self._is_repeatable = True
        self._is_held = False
        self._attempt: asyncio.Task[CallResult] | None = None
        # Set once the agent no longer waits for it.
        self.is_left = asyncio.Event()
        self.task = asyncio.create_task(self._run(session))
        self.task.add_done_callback(lambda _: self._end(stop_watching))

    async def _run(self, session: Session) -> CallResult:
        while True:
            call = self._call
            self._attempt = asyncio.create_task(session.pass_call(call, self._caller))
            try:
                return await self._attempt
            except asyncio.CancelledError:
                if self.task.cancelling() or self._call is call:
                    raise

    def _start_again(self, tool: AgentShell) -> "asyncio.Task[CallResult]":
        """What it has changed so far is dropped. Gives the attempt that is ending."""
        assert self._attempt
        self._tool, self._call = tool, PendingCall.of(self.ticket.conversation, tool)
        self._attempt.cancel()
        return self._attempt

    def use(self, definitions: ShellDefinitions) -> None:
        """An agent may set up its shell only after the hook. The yes holds for the effects that were shown."""
        tool, was = replace(self._tool, definitions=definitions), self._call
        is_untouched = self._is_held and not self.task.done() and not (was.plan and was.plan.is_final)
        if is_untouched and not was.is_half_run and tool.texts() != self._tool.texts():
            self._start_again(tool)
            self.relay.add("", restarts=True)
            call = self._call
            call.approved, call.presses, call.by, call.via = list(was.approved), was.presses, was.by, was.via
            call.watched = was.watched

    @property
    def is_left_running(self) -> bool:
        """Whether it runs on with no time limit, and has been allowed nothing that must not happen twice."""
        is_waited_for = self.ticket.background or self.ticket.seconds != NO_TIME_LIMIT or self.request
        is_old = self._since is not None and self._loop.time() - self._since > TOGETHER_SECONDS
        call = self._call
        # Once it has ended, its changes may be landing.
        is_running = isinstance(call.plan, PendingCommand) or (call.plan is None and not call.has_started)
        is_repeatable = self._is_repeatable and not call.is_half_run and call.can_take_back()
        return is_old and is_running and is_repeatable and not (is_waited_for or self.task.done())

    async def start_again_in_background(self) -> None:
        """Only there do other commands see its files and reach its ports."""
        self.ticket = self.ticket._replace(background=True, moves=False)
        self.is_left.set()
        self.relay.start_again_without_end()
        await asyncio.wait([self._start_again(replace(self._tool, ticket=self.ticket))])
        await asyncio.wait([self.task], timeout=START_SECONDS)

    def _after(self, seconds: float | None, then: Callable[[], object] = lambda: None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None if seconds is None else self._loop.call_later(seconds, then)

    def _end(self, stop_watching: Callable[[], None]) -> None:
        stop_watching()
        self._after(None)
        self._is_handed_over.set()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Output) and event.call == self._call.id:
            self.relay.add(event.text, event.restarts)
        elif isinstance(event, Ask) and any(call.id == self._call.id for call in event.calls):
            self.request = event.id
            self._is_repeatable &= not event.kinds
            if self._is_handed_over.is_set() or self.is_redeemed.is_set():
                # The agent may look before there is an answer, and would take silence for a command that hangs.
                self.relay.tell_of_question(_ASKING.format(event.headline))
            self._set_timer()
        elif isinstance(event, Answered | Parked) and event.id == self.request:
            self.request = ""
            self._set_timer()

    def _set_timer(self) -> None:
        if self.request or self.task.done():
            self._after(None)
        elif self.is_redeemed.is_set():
            self._after(0 if self.ticket.background else STREAM_AFTER_SECONDS, self.relay.stream)
        elif self._is_handed_over.is_set():
            self._after(HELD_SECONDS, self.task.cancel)
        else:
            self._after(TRIAL_RUN_SECONDS, self._is_handed_over.set)

    async def _hold(self) -> None:
        self._is_held = True
        self._is_handed_over.set()
        await self.is_redeemed.wait()

    async def prepare(self) -> None:
        """Returns once the hook can let the call through."""
        self._set_timer()
        try:
            await self._is_handed_over.wait()
        except asyncio.CancelledError:
            self.task.cancel()
            raise
        if self.task.done():
            raise refusal(unless_stopped(self.task), self._caller)
        self._set_timer()

    async def redeem(self) -> bytes:
        self.is_redeemed.set()
        self._since = self._loop.time()
        self._set_timer()
        try:
            await asyncio.wait([self.task])
        except asyncio.CancelledError:
            # Ending a server is how its work is done, whereas any other command has been interrupted.
            if self.ticket.background and self._call.has_started:
                self._tool.stop.set()
            else:
                self.task.cancel()
            raise
        passed = unless_stopped(self.task)
        if passed.result.exit_code is None:
            raise refusal(passed, self._caller)
        await self.relay.end(passed.output)
        return b"%d %s" % (passed.result.exit_code, self._tool.last_folder.path)
