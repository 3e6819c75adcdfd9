"""Clicking, typing and pressing keys: each is planned, judged, and then done or held for a confirmation."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from yologate.features.desktop import control_rules
from yologate.features.desktop.backends.selection import backend
from yologate.features.desktop.controls import FIELDS, Control, ControlStep, Point, Window
from yologate.features.desktop.image_masking import compose, marked, on_screen, png
from yologate.features.desktop.input import WindowInput
from yologate.features.desktop.listing import control_lines, find_control, window_line, window_lines
from yologate.features.desktop.screen import Screen, not_taken, wait_for
from yologate.features.desktop.tool_call import RefusedError
from yologate.features.desktop.window_snapshot import TAKE_KEYS, WindowSnapshot
from yologate.platform.key_combinations import KEYS, KeyCombination, read_combination
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import Action, ToolOutcome

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_TYPED = 20_000
# Long enough for a caret to blink back to how it was.
BLINK_SECONDS = 2.0

_Input = Callable[[WindowInput], object]
_NOT_TYPABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def _usable(inputs: WindowInput, snapshot: WindowSnapshot, name: str, for_keys: bool = True) -> Control:
    control = find_control(inputs.call.task, snapshot, name, for_keys)
    if not control.is_enabled:
        raise YologateError(tr("The control {name} is disabled.", name=name))
    return control


def focus(inputs: WindowInput) -> ToolOutcome:
    inputs.raise_window()
    return ToolOutcome(f"In front: {window_line(inputs.call, inputs.window)}")


def click(inputs: WindowInput, name: str, spot: Point | None, right: bool, times: int) -> ToolOutcome | Action:
    inputs.raise_window()
    snapshot = inputs.snapshot()
    if spot:
        return _click_at(inputs, on_screen(snapshot.window, *spot), right, times)
    control = _usable(inputs, snapshot, name, for_keys=False)
    if not right and times == 1:
        step = ControlStep("click", snapshot.window, snapshot.controls, control)
        if control.role in FIELDS:
            return _do_or_ask(inputs, snapshot, step, lambda it: it.give_focus(control))
        if _entries(snapshot, control):
            return ToolOutcome("It need not be opened. What it holds is listed after it, and can be clicked as it is.")
        if control.is_direct:
            return _do_or_ask(inputs, snapshot, step, lambda it: it.operate(control))
        if control.role == "option":
            return _do_or_ask(inputs, snapshot, step, lambda it: _choose(it, snapshot, control))
    return _click_at(inputs, (control.box.within(snapshot.window.box) or control.box).middle, right, times)


def _click_at(inputs: WindowInput, point: Point, right: bool, times: int) -> ToolOutcome | Action:
    inputs.point_at(point)
    snapshot = inputs.snapshot()
    is_on_popup = any(it.box.holds(point) for it in snapshot.popups())
    step = ControlStep("point", snapshot.window, snapshot.controls, None if is_on_popup else snapshot.at(point))
    return _do_or_ask(inputs, snapshot, step, lambda it: it.click(point, right, times), point)


def _entries(snapshot: WindowSnapshot, holder: Control) -> list[Control]:
    """Of a menu or a combo box. Opening either would be no use, as a confirmation closes it."""
    if holder.role == "menu":
        return [it for it in snapshot.controls if it.path == (*holder.path, holder.label) and it.role == "menu item"]
    options = [it for it in snapshot.controls if it.role == "option" and it.box == holder.box]
    return options if holder.role == "combo box" else []


def _choose(inputs: WindowInput, snapshot: WindowSnapshot, option: Control) -> None:
    """With the keys, in the open list."""
    holder = next((it for it in snapshot.controls if it.role == "combo box" and it.box == option.box), None)
    if holder is None:
        raise not_taken()

    def is_open() -> bool:
        return any(it.kind == "popup" and it.pid == inputs.window.pid for it in inputs.screen.windows())

    inputs.operate(holder)
    for name in ("home", *["down"] * _entries(snapshot, holder).index(option), "return"):
        if not wait_for(is_open, 1):
            raise not_taken()
        inputs.press(KeyCombination((), KEYS[name]))


def _with_keyboard(
    inputs: WindowInput, snapshot: WindowSnapshot, control: Control | None
) -> tuple[WindowSnapshot, Control | None]:
    """The control that keys would go to. An open menu takes them, whatever claims the focus."""
    if control and not control.is_focused:
        snapshot = inputs.give_focus(control)
    return snapshot, None if snapshot.popups() else snapshot.focused()


def checked_text(text: str) -> str:
    text = re.sub("\r\n?", "\n", text)
    if len(text) > MAX_TYPED:
        raise YologateError(tr("At most {limit} characters can be typed at once.", limit=f"{MAX_TYPED:,}"))
    if _NOT_TYPABLE.search(text):
        raise YologateError(tr("The text holds a control character. Press keys with desktop_press."))
    return text


def type_text(inputs: WindowInput, name: str, text: str, replaces: bool) -> ToolOutcome | Action:
    inputs.raise_window()
    snapshot = inputs.snapshot()
    chosen = _usable(inputs, snapshot, name) if name else None
    field = chosen or snapshot.focused()
    if field and field.role in FIELDS and field.is_direct and (field.is_multiline or not set(text) & {"\n", "\t"}):
        step = ControlStep("type", snapshot.window, snapshot.controls, field, text, replaces)
        return _do_or_ask(inputs, snapshot, step, lambda it: it.put_text(field, text, replaces))
    snapshot, target = _with_keyboard(inputs, snapshot, chosen)
    if replaces and not (target and target.role in FIELDS):
        raise YologateError(tr("Only a field's text can be replaced."))
    first = []
    if replaces:
        first = [KeyCombination(("Ctrl",), KEYS["a"]), KeyCombination((), KEYS["backspace"])]
    elif chosen and not chosen.is_focused and chosen.role in FIELDS and not chosen.is_multiline:
        # Taking the focus selects all of a field, which the first key would wipe out.
        first = [KeyCombination((), KEYS[backend().end_key])]

    def do(inputs: WindowInput) -> None:
        for keys in first:
            inputs.press(keys)
        inputs.type(text)

    target = target and replace(target, is_direct=False)
    step = ControlStep("type", snapshot.window, snapshot.controls, target, text, replaces)
    return _do_or_ask(inputs, snapshot, step, do)


def checked_keys(text: str) -> KeyCombination:
    if not (keys := read_combination(text)):
        raise YologateError(tr("“{text}” is not a key, or keys such as Ctrl+S.", text=text))
    if "Meta" in keys.modifiers and backend().meta_is_ctrl:
        return KeyCombination(("Ctrl", *(it for it in keys.modifiers if it not in ("Meta", "Ctrl"))), keys.key)
    return keys


def press(inputs: WindowInput, name: str, keys: KeyCombination) -> ToolOutcome | Action:
    inputs.raise_window()
    snapshot = inputs.snapshot()
    snapshot, target = _with_keyboard(inputs, snapshot, _usable(inputs, snapshot, name) if name else None)
    step = ControlStep("press", snapshot.window, snapshot.controls, target, str(keys))
    return _do_or_ask(inputs, snapshot, step, lambda it: it.press(keys))


def _do_or_ask(
    inputs: WindowInput, snapshot: WindowSnapshot, step: ControlStep, do: _Input, point: Point | None = None
) -> ToolOutcome | Action:
    call, target = inputs.call, step.target
    effect = control_rules.effect_of(step, call.own)
    if effect is None:
        do(inputs)
        return _report_changes(inputs, snapshot)
    if effect.kind == "tamper":
        raise RefusedError(effect)
    if spot := point or (target.box.middle if target else None):
        inputs.require_uncovered(spot)
    shown = PreviewedAction(snapshot, step, inputs.steady_picture(snapshot), inputs.screen.pointer())
    picture = marked(shown.picture, snapshot.window.box, target.box if target else None, point)

    def after_yes(screen: Screen) -> ToolOutcome:
        again = WindowInput(call, screen, snapshot.window)
        now = shown.find_unchanged(again, spot or snapshot.window.box.middle)
        do(again)
        return _report_changes(again, now)

    return call.action(after_yes, [replace(effect, picture=png(picture))])


@dataclass(frozen=True)
class PreviewedAction:
    """What the user was asked about, which is all that a yes holds for."""

    snapshot: WindowSnapshot
    step: ControlStep
    picture: "Image"
    pointer: Point

    def _content(self, snapshot: WindowSnapshot) -> object:
        by_keys = self.step.verb in ("type", "press")
        # A closed menu greys its items as the focus and the clipboard change.
        controls = [
            replace(it, is_focused=it.is_focused and by_keys, is_enabled=it.is_enabled or bool(it.path))
            for it in snapshot.controls
            if it.role != "progress"
        ]
        return snapshot.window, controls, [it.box for it in snapshot.popups() if self.step.verb != "click"]

    def _is_told_by_tree(self) -> bool:
        """If not, the window has to look the same too."""
        target, snapshot = self.step.target, self.snapshot
        is_known = target is not None and target.role != "document" and bool(target.label or target.role in TAKE_KEYS)
        return is_known and snapshot.is_whole and not any(it.is_unread for it in snapshot.controls)

    def _is_new_cover(self, window: Window) -> bool:
        return window.kind in ("window", "dialog") and all(it.id != window.id for it in self.snapshot.windows)

    def find_unchanged(self, inputs: WindowInput, spot: Point) -> WindowSnapshot:
        """The window may be raised over what was there before, such as the one that the user answered in."""
        if any(self._is_new_cover(it) and inputs.call.is_operable(it) for it in inputs.covering(spot)):
            raise YologateError(tr("Something else covers the target, so nothing was done."))
        inputs.raise_window()
        inputs.require_uncovered(spot)
        is_same = True
        if not self._is_told_by_tree():
            inputs.call.check_input()
            inputs.screen.move(self.pointer)
            area = self.snapshot.window.box
            is_same = wait_for(lambda: compose(inputs.screen, area, [self.snapshot]) == self.picture, BLINK_SECONDS)
        now = inputs.snapshot()
        if not is_same or self._content(now) != self._content(self.snapshot):
            raise YologateError(tr("The window has changed since the user was asked, so nothing was done."))
        return now


def _report_changes(inputs: WindowInput, before: WindowSnapshot) -> ToolOutcome:
    """What has changed, which saves the model a look. The step is done, whatever goes wrong here."""
    call, lines = inputs.call, ["Done."]
    try:
        inputs.screen.catch_up(inputs.window)
        if any(it.id == inputs.window.id for it in inputs.screen.windows()):
            old = set(control_lines(call.task, before))
            lines += [it for it in control_lines(call.task, inputs.snapshot()) if it not in old]
        else:
            lines.append("The window has closed.")
    except YologateError as error:
        lines.append(str(error))
    except RefusedError as error:
        lines.append(error.effect.reason)
    known = {it.id for it in before.windows}
    lines += [f"New: {it}" for it in window_lines(call, [it for it in inputs.screen.windows() if it.id not in known])]
    return ToolOutcome("\n".join(lines))


def scroll(inputs: WindowInput, spot: Point | None, notches: int) -> ToolOutcome:
    inputs.raise_window()
    snapshot = inputs.snapshot()
    point = on_screen(snapshot.window, *spot) if spot else snapshot.window.box.middle
    if any(it.role in ("combo box", "slider") and it.box.holds(point) for it in snapshot.controls):
        raise YologateError(tr("The wheel would change a setting there. Give another point."))
    inputs.scroll(point, notches)
    return _report_changes(inputs, snapshot)
