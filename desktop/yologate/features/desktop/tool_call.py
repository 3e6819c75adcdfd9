"""One call of a desktop tool: the permission for its application, the lock on the screen, and what stops it."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Sequence

from yologate.features.desktop import control_rules
from yologate.features.desktop.backends.selection import backend
from yologate.features.desktop.controls import Window
from yologate.features.desktop.own_interfaces import find_own_interfaces
from yologate.features.desktop.screen import Screen, wait_for
from yologate.features.desktop.service import DesktopControl, is_switched_on
from yologate.platform.threads import finished
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import Action, ToolContext, ToolOutcome

# How long input waits for an open confirmation to be answered.
CONFIRMATION_WAIT_SECONDS = 60.0

Work = Callable[[Screen], ToolOutcome | Action]


class RefusedError(Exception):
    """The call has met a window or control that may never be touched."""

    def __init__(self, effect: Effect) -> None:
        self.effect = effect


def _require_switched_on() -> None:
    if not is_switched_on():
        raise YologateError(tr("Desktop control is off. The user can switch it on in Yologate's settings."))


class DesktopCall:
    def __init__(self, context: ToolContext) -> None:
        _require_switched_on()
        self._app, self._service = context.app, context.app.service(DesktopControl)
        self.task = self._service.tasks[context.conversation]
        self.own = find_own_interfaces(self._app.own_ports)
        self._presses = self._app.all_safe_presses()
        self._stopped = threading.Event()

    def is_operable(self, window: Window) -> bool:
        return window.kind in ("window", "dialog") and not control_rules.refusal(window, self.own)

    def is_allowed(self, window: Window) -> bool:
        return self.task.allowed.get(window.owner) == self._presses and self.is_operable(window)

    def check_stop(self) -> None:
        if self._stopped.is_set():
            raise YologateError(tr("Stopped."))
        if self._app.all_safe_presses() != self._presses:
            raise YologateError(tr("The hotkey stopped desktop control, and withdrew every allowance."))

    def check_input(self) -> None:
        """Comes before every click and key."""
        self.check_stop()
        if self._app.is_asking:
            raise YologateError(tr("A confirmation is open, and all input stops until it is answered."))

    def _may_begin(self) -> bool:
        self.check_stop()
        return not self._app.is_asking

    def _do(self, work: Work, sends_input: bool) -> ToolOutcome | Action:
        if sends_input:
            wait_for(self._may_begin, CONFIRMATION_WAIT_SECONDS)
        while not self._service.input_lock.acquire(timeout=0.05):
            self.check_stop()
        try:
            _require_switched_on()
            self.check_stop()
            with contextlib.closing(backend().open_screen()) as screen:
                return work(screen)
        except RefusedError as error:
            return Action.refused(error.effect)
        finally:
            self._service.input_lock.release()

    def action(self, work: Work, effects: Sequence[Effect] = (), sends_input: bool = True) -> Action:
        return Action(lambda: finished(asyncio.to_thread(self._do, work, sends_input), self._stopped.set), effects)

    def at_window(
        self, name: str, work: Callable[[Screen, Window], ToolOutcome | Action], sends_input: bool = True
    ) -> Action:
        """Nothing of the window is looked at before its application is allowed, and its turn in the batch has come."""
        with contextlib.closing(backend().open_screen()) as screen:
            window = _find(screen.windows(), name)
        if refusal := control_rules.refusal(window, self.own):
            return Action.refused(refusal)

        def allowed(screen: Screen) -> ToolOutcome | Action:
            self.task.allowed[window.owner] = self._presses
            return work(screen, window)

        return self.action(allowed, () if self.is_allowed(window) else control_rules.allowance(window), sends_input)


def _find(windows: Sequence[Window], name: str) -> Window:
    wanted = name.strip().casefold()
    fitting = [it for it in windows if it.kind != "popup" and wanted in (str(it.id), it.application.casefold())]
    if not fitting:
        raise YologateError(tr("There is no window {name}. desktop_windows lists those that are open.", name=name))
    return [it for it in fitting if it.is_shown][-1] if any(it.is_shown for it in fitting) else fitting[-1]
