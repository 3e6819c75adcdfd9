"""Lists windows and controls as text for the model, and finds the control that it names."""

import json
from collections.abc import Sequence

from yologate.features.desktop.controls import Control, Window
from yologate.features.desktop.input import WindowInput
from yologate.features.desktop.screen import Screen
from yologate.features.desktop.service import DesktopTask
from yologate.features.desktop.tool_call import DesktopCall
from yologate.features.desktop.window_snapshot import TAKE_KEYS, WindowSnapshot
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import ToolOutcome

MAX_QUOTED = 500


def _quoted(text: str, from_end: bool = False) -> str:
    part = text[-MAX_QUOTED:] if from_end else text[:MAX_QUOTED]
    rest = f" ({len(text):,} characters in all)" if len(text) > MAX_QUOTED else ""
    return json.dumps(part, ensure_ascii=False) + rest


def window_line(call: DesktopCall, window: Window) -> str:
    """A title says much, so it waits for the allowance."""
    title = _quoted(window.title) if call.is_allowed(window) else "(not yet allowed: using it asks the user)"
    return f"window {window.id} {_quoted(window.application)} {title}{'' if window.is_shown else ' (out of sight)'}"


def window_lines(call: DesktopCall, windows: Sequence[Window]) -> list[str]:
    return [window_line(call, it) for it in reversed(windows) if call.is_operable(it)]


def _line(task: DesktopTask, control: Control) -> str:
    number = task.numbers.setdefault(control.handle, len(task.numbers) + 1)
    states = {"disabled": not control.is_enabled, "on": control.is_on, "focused": control.is_focused}
    states["its text is only in a screenshot"] = control.is_unread
    value = control.value.rstrip() if control.role == "terminal" else control.value
    words = (
        f"#{number} {control.role}",
        control.label and _quoted(control.name),
        value and f"= {_quoted(value, from_end=control.role == 'terminal')}",
        *(f"({name})" for name, holds in states.items() if holds),
    )
    return " ".join(filter(None, words))


def control_lines(task: DesktopTask, snapshot: WindowSnapshot) -> list[str]:
    def is_listed(it: Control) -> bool:
        return bool(it.label or it.value) or it.role not in ("other", "text", "menu", "menu item", "item")

    return [_line(task, it) for it in snapshot.controls if is_listed(it)]


def describe(call: DesktopCall, snapshot: WindowSnapshot) -> str:
    lines = control_lines(call.task, snapshot) or ["It does not describe its controls. Use a screenshot and x, y."]
    rest = [] if snapshot.is_whole else ["It has more controls than can be listed."]
    return "\n".join([window_line(call, snapshot.window), *lines, *rest])


def find_control(task: DesktopTask, snapshot: WindowSnapshot, name: str, for_keys: bool = False) -> Control:
    """By its number, or by a label that only it has."""

    def plain(label: str) -> str:
        return label.replace(">", "›").strip().rstrip(":：.… ").casefold()

    numbered = [it for it in snapshot.controls if str(task.numbers.get(it.handle)) == name.strip("# ")]
    named = [it for it in snapshot.controls if it.label and plain(name) in (plain(it.label), plain(it.name))]
    fields = [it for it in named if for_keys and it.role in TAKE_KEYS]
    # On a calculator "7" is a label.
    fitting = fields or [it for it in named if it.role not in ("text", "other")] or numbered or named
    if name.startswith("#") and numbered:
        fitting = numbered
    if not fitting:
        raise YologateError(tr("The window has no control {name}. Read it again.", name=name))
    if len(fitting) > 1:
        numbers = "; ".join(_line(task, it) for it in fitting[:10])
        raise YologateError(tr("Several controls are called {name}. Give a number: {list}", name=name, list=numbers))
    return fitting[0]


def list_windows(call: DesktopCall, screen: Screen) -> ToolOutcome:
    return ToolOutcome("\n".join(window_lines(call, screen.windows())) or "No application has a window open.")


def read_window(inputs: WindowInput, name: str, offset: int, room: int) -> ToolOutcome:
    snapshot = inputs.snapshot()
    if name:
        control = find_control(inputs.call.task, snapshot, name)
        if control.is_unread:
            raise YologateError(
                tr("This field may hold a password, so it is not read. A screenshot shows what the user sees.")
            )
        if control.role == "password":
            raise YologateError(tr("A password field is never read."))
        text = control.value or control.label
    else:
        text = describe(inputs.call, snapshot)
    end = offset + max(200, room - 100)
    return ToolOutcome(text[offset:end] + (f"\n[More from offset {end}.]" if len(text) > end else ""))
