"""Clicking, typing and pressing keys: each is aimed, judged, and then done, or held with a picture until a yes."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace
from PIL.Image import Image

from yologate.features.desktop.controls import Box, Control, ControlStep, Point, Window
from yologate.features.desktop.image_masking import compose, marked, on_screen, png
from yologate.features.desktop.input import WindowInput
from yologate.features.desktop.listing import control_lines, find_control, window_lines
from yologate.features.desktop.screen import Screen, not_taken, wait_for
from yologate.features.desktop.tool_call import RefusedError
from yologate.features.desktop.window_snapshot import TAKE_KEYS, WindowSnapshot
from yologate.platform.key_combinations import KEYS, KeyCombination, read_combination
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.tool import Action, ToolOutcome

MAX_TYPED = 20_000
# Long enough for a caret to blink back to how it was.
BLINK_SECONDS = 2.0

_FIELDS = ("field", "password")
_NOT_TYPABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class ActionTarget:
    step: ControlStep
    do: Callable[[WindowInput], object]
    point: Point | None = None


def _usable(hands: WindowInput, sight: WindowSnapshot, name: str, for_keys: bool = True) -> Control:
    control = find_control(hands.errand.task, sight, name, for_keys)
    if not control.is_enabled:
        raise YologateError(tr("The control {name} is disabled.", name=name))
    return control


def click(hands: WindowInput, name: str, spot: Point | None, right: bool, times: int) -> ToolOutcome | Action:
    hands.raise_window()
    sight = hands.look()
    target = None if spot else _usable(hands, sight, name, for_keys=False)
    if (control := target) and not right and times == 1:
        step = ControlStep("click", sight.window, sight.controls, control)
        if control.role in _FIELDS:
            return _take(hands, sight, ActionTarget(step, lambda it: it.give_focus(control)))
        if _entries(sight, control):
            return ToolOutcome("It need not be opened. What it holds is listed after it, and can be clicked as it is.")
        if control.role == "option" and not control.is_direct:
            return _take(hands, sight, ActionTarget(step, lambda it: _choose(it, sight, control)))
        if control.is_direct:
            return _take(hands, sight, ActionTarget(step, lambda it: it.operate(control)))
    if target:
        point = (target.box.within(sight.window.box) or target.box).middle
    else:
        assert spot
        point = on_screen(sight.window, *spot)
    hands.point_at(point)
    sight = hands.look()
    is_on_popup = any(it.box.holds(point) for it in sight.popups())
    step = ControlStep("point", sight.window, sight.controls, None if is_on_popup else sight.at(point))
    return _take(hands, sight, ActionTarget(step, lambda it: it.click(point, right, times), point))


def _entries(sight: WindowSnapshot, holder: Control) -> list[Control]:
    """Of a menu or a combo box. Opening either would be no use, as a confirmation closes it."""
    if holder.role == "menu":
        return [it for it in sight.controls if it.path == (*holder.path, holder.label) and it.role == "menu item"]
    return [it for it in sight.controls if holder.role == "combo box" and it.role == "option" and it.box == holder.box]


def _choose(hands: WindowInput, sight: WindowSnapshot, option: Control) -> None:
    """With the keys, in the open list."""
    holder = next((it for it in sight.controls if it.role == "combo box" and it.box == option.box), None)
    if holder is None:
        raise not_taken()

    def is_open() -> bool:
        return any(it.sort == "popup" and it.pid == hands.window.pid for it in hands.screen.windows())

    hands.operate(holder)
    for name in ("home", *["down"] * _entries(sight, holder).index(option), "return"):
        if not wait_for(is_open, 1):
            raise not_taken()
        hands.press(KeyCombination((), KEYS[name]))


def _with_keyboard(
    hands: WindowInput, sight: WindowSnapshot, control: Control | None
) -> tuple[WindowSnapshot, Control | None]:
    """The control that keys would go to. An open menu takes them, whatever claims the focus."""
    if control and not control.is_focused:
        sight = hands.give_focus(control)
    return sight, None if sight.popups() else sight.focused()


def checked_text(text: str) -> str:
    text = re.sub("\r\n?", "\n", text)
    if len(text) > MAX_TYPED:
        raise YologateError(tr("At most {limit} characters can be typed at once.", limit=f"{MAX_TYPED:,}"))
    if _NOT_TYPABLE.search(text):
        raise YologateError(tr("The text holds a control character. Press keys with desktop_press."))
    return text


def type_text(hands: WindowInput, name: str, text: str, replaces: bool) -> ToolOutcome | Action:
    hands.raise_window()
    sight = hands.look()
    chosen = _usable(hands, sight, name) if name else None
    field = chosen or sight.focused()
    if field and field.role in _FIELDS and field.is_direct and (field.is_multiline or not set(text) & {"\n", "\t"}):
        step = ControlStep("type", sight.window, sight.controls, field, text, replaces)
        return _take(hands, sight, ActionTarget(step, lambda it: it.put_text(field, text, replaces)))
    sight, target = _with_keyboard(hands, sight, chosen)
    if replaces and not (target and target.role in _FIELDS):
        raise YologateError(tr("Only a field's text can be replaced."))
    first = []
    if replaces:
        first = [KeyCombination(("Ctrl",), KEYS["a"]), KeyCombination((), KEYS["backspace"])]
    elif chosen and not chosen.is_focused and chosen.role in _FIELDS and not chosen.is_multiline:
        # Taking the focus selects all of a field, which the first key would wipe out.
        first = [KeyCombination((), KEYS["down" if sys.platform == "darwin" else "end"])]

    def do(hands: WindowInput) -> None:
        for keys in first:
            hands.press(keys)
        hands.type(text)

    step = ControlStep(
        "type", sight.window, sight.controls, target and replace(target, is_direct=False), text, replaces
    )
    return _take(hands, sight, ActionTarget(step, do))


def checked_keys(text: str) -> KeyCombination:
    if not (keys := read_combination(text)):
        raise YologateError(tr("“{text}” is not a key, or keys such as Ctrl+S.", text=text))
    if sys.platform == "darwin" and "Meta" in keys.modifiers:
        return KeyCombination(("Ctrl", *(it for it in keys.modifiers if it not in ("Meta", "Ctrl"))), keys.key)
    return keys


def press(hands: WindowInput, name: str, keys: KeyCombination) -> ToolOutcome | Action:
    hands.raise_window()
    sight = hands.look()
    sight, target = _with_keyboard(hands, sight, _usable(hands, sight, name) if name else None)
    step = ControlStep("press", sight.window, sight.controls, target, str(keys))
    return _take(hands, sight, ActionTarget(step, lambda it: it.press(keys)))


def _take(hands: WindowInput, sight: WindowSnapshot, aim: ActionTarget) -> ToolOutcome | Action:
    errand = hands.errand
    effect = errand.judge.effect_of(aim.step, errand.own)
    if effect is None:
        aim.do(hands)
        return report(hands, sight)
    if effect.kind == "tamper":
        raise RefusedError(effect)
    if (box := _place(aim)) is not None:
        hands.require_uncovered(box, spare_popups=True)
    shown = PreviewedAction(sight, aim, hands.steady_picture(sight), hands.screen.pointer())
    picture = marked(shown.picture, sight.window.box, aim.step.target.box if aim.step.target else None, aim.point)

    def after_yes(screen: Screen) -> ToolOutcome:
        again = WindowInput(errand, screen, sight.window)
        now = shown.find_unchanged(again)
        aim.do(again)
        return report(again, now)

    return errand.action(after_yes, [replace(effect, picture=png(picture))])


def _place(aim: ActionTarget) -> Box | None:
    if aim.point:
        return Box(*aim.point, 1, 1)
    return Box(*aim.step.target.box.middle, 1, 1) if aim.step.target else None


@dataclass(frozen=True)
class PreviewedAction:
    """What the user was asked about, which is all that a yes holds for."""

    sight: WindowSnapshot
    aim: ActionTarget
    picture: Image
    pointer: Point

    def _content(self, sight: WindowSnapshot) -> object:
        by_keys = self.aim.step.verb in ("type", "press")
        # A closed menu greys its items as the focus and the clipboard change.
        controls = [
            replace(it, is_focused=it.is_focused and by_keys, is_enabled=it.is_enabled or bool(it.path))
            for it in sight.controls
            if it.role != "progress"
        ]
        return sight.window, controls, [it.box for it in sight.popups() if self.aim.step.verb != "click"]

    def _is_told_by_tree(self) -> bool:
        """If not, the window has to look the same too."""
        target, sight = self.aim.step.target, self.sight
        is_known = target is not None and target.role != "document" and bool(target.label or target.role in TAKE_KEYS)
        return is_known and sight.is_whole and not any(it.is_unread for it in sight.controls)

    def _is_new_cover(self, window: Window) -> bool:
        return window.sort in ("window", "dialog") and all(it.id != window.id for it in self.sight.windows)

    def find_unchanged(self, hands: WindowInput) -> WindowSnapshot:
        """The window may be raised over what was there before, such as the one that the user answered in."""
        place = _place(self.aim) or Box(*self.sight.window.box.middle, 1, 1)
        over = hands.covering(place, spare_popups=True)
        if any(self._is_new_cover(it) and hands.errand.is_open_to_us(it) for it in over):
            raise YologateError(tr("Something else covers the target, so nothing was done."))
        hands.raise_window()
        hands.require_uncovered(place, spare_popups=True)
        is_same = True
        if not self._is_told_by_tree():
            hands.errand.check_input()
            hands.screen.move(self.pointer)
            area = self.sight.window.box
            is_same = wait_for(lambda: compose(hands.screen, area, [self.sight]) == self.picture, BLINK_SECONDS)
        now = hands.look()
        if not is_same or self._content(now) != self._content(self.sight):
            raise YologateError(tr("The window has changed since the user was asked, so nothing was done."))
        return now


def report(hands: WindowInput, before: WindowSnapshot) -> ToolOutcome:
    """What has changed, which saves the model a look. The step is done, whatever goes wrong here."""
    errand, lines = hands.errand, ["Done."]
    try:
        hands.screen.catch_up(hands.window)
        if any(it.id == hands.window.id for it in hands.screen.windows()):
            old = set(control_lines(errand.task, before))
            lines += [it for it in control_lines(errand.task, hands.look()) if it not in old]
        else:
            lines.append("The window has closed.")
    except YologateError as error:
        lines.append(str(error))
    except RefusedError as error:
        lines.append(error.effect.reason)
    known = {it.id for it in before.windows}
    lines += [f"New: {it}" for it in window_lines(errand, [it for it in hands.screen.windows() if it.id not in known])]
    return ToolOutcome("\n".join(lines))


def scroll(hands: WindowInput, spot: Point | None, notches: int) -> ToolOutcome:
    hands.raise_window()
    sight = hands.look()
    point = on_screen(sight.window, *spot) if spot else sight.window.box.middle
    if any(it.role in ("combo box", "slider") and it.box.holds(point) for it in sight.controls):
        raise YologateError(tr("The wheel would change a setting there. Give another point."))
    hands.scroll(point, notches)
    return report(hands, sight)
