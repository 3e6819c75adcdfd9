"""The interface that each backend implements. A screen lasts for one call, on one thread, and decides nothing."""

import itertools
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from yologate.features.desktop.controls import Box, Control, Point, Window
from yologate.platform.key_combinations import KeyCombination
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

if TYPE_CHECKING:
    from PIL.Image import Image

T = TypeVar("T")

# How much of a window is read.
MAX_CONTROLS, MAX_DEPTH, MAX_CHILDREN, MAX_VALUE = 3000, 60, 500, 100_000
# How long an application may take to answer.
ANSWER_SECONDS = 5.0
# How long one is given that cannot be asked whether it has caught up.
SETTLE_SECONDS = 0.15


class Screen(Protocol):
    box: Box

    def close(self) -> None: ...

    def windows(self) -> list[Window]:
        """From bottom to top."""

    def title(self, window: Window) -> str: ...

    def focus(self, window: Window) -> None:
        """Asks for it to be raised and given the keyboard."""

    def has_input(self, window: Window) -> bool:
        """Whether keys would go to it now."""

    def catch_up(self, window: Window) -> None:
        """Waits until it has dealt with what it was sent."""

    def picture(self, window: Window, box: Box) -> "Image":
        """Of this part of it. Where another window covers it, that may show."""

    def controls(self, window: Window) -> tuple[list[Control], bool]:
        """In reading order, with no field's value, and whether those are all."""

    def values(self, controls: Sequence[Control]) -> list[str]: ...

    def operate(self, control: Control) -> None:
        """Does what a click would."""

    def give_focus(self, control: Control) -> None: ...

    def put_text(self, control: Control, text: str, replace: bool) -> None: ...

    def pointer(self) -> Point: ...

    def move(self, point: Point) -> None: ...

    def click(self, right: bool, times: int) -> None: ...

    def scroll(self, notches: int) -> None: ...

    def is_modifier_held(self) -> bool:
        """By the user, as on the way to the hotkey."""

    def press(self, keys: KeyCombination) -> None:
        """Leaves no key down."""

    def type(self, window: Window, text: str, before_key: Callable[[], None]) -> None:
        """`before_key` is called once for each character, and stops the typing by raising."""


class DesktopBackend(NamedTuple):
    """Desktop control on one system."""

    open_screen: Callable[[], Screen]
    # Moves the caret to the end of a field of one line.
    end_key: str = "end"
    # Whether both names mean one key, as they mean Command on macOS.
    meta_is_ctrl: bool = False
    # The command that starts an application by its name, where the PATH does not have it.
    launcher: tuple[str, ...] = ()
    # What limits it on this computer, and the remedy, for `yologate doctor`.
    problem: Callable[[], tuple[str, str] | None] = lambda: None


def wait_for(probe: Callable[[], T], seconds: float) -> T:
    """Its first true value, or else its last. Other applications give no signal, so it has to ask again."""
    deadline, pause = time.monotonic() + seconds, 0.001
    while not (found := probe()) and time.monotonic() < deadline:
        time.sleep(pause := min(2 * pause, 0.05))
    return found


def walk(root: T, children: Callable[[T], Iterable[T]]) -> tuple[list[T], bool]:
    """What is below the root, in reading order and within the limits, and whether that is all."""
    found, waiting, is_whole = list[T](), [(root, 0)], True
    while waiting and len(found) <= MAX_CONTROLS:
        element, depth = waiting.pop()
        found.append(element)
        room = MAX_CHILDREN if depth < MAX_DEPTH else 0
        below = list(itertools.islice(children(element), room + 1))
        is_whole &= len(below) <= room
        waiting += [(it, depth + 1) for it in reversed(below[:room])]
    return found[1:], is_whole and not waiting


def program_of(pid: int) -> str:
    import psutil

    try:
        return psutil.Process(pid).exe().removesuffix(" (deleted)") if pid else ""
    except psutil.Error:
        return ""


def not_answering() -> YologateError:
    return YologateError(tr("The application does not answer."))


def not_taken() -> YologateError:
    return YologateError(tr("The application did not accept that. Read its window again."))
