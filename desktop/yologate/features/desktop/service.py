"""Keeps which applications each task may operate, and checks desktop control for `yologate doctor`."""

import asyncio
import threading
from collections import defaultdict
from dataclasses import dataclass, field

from yologate.config.settings_file import load_settings
from yologate.features.desktop.backends.selection import backend
from yologate.features.desktop.settings import DesktopSettings
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check
from yologate.protocol.service import Service
from yologate.text.translation import tr


@dataclass
class DesktopTask:
    # Each `Window.owner` that the user allowed, and how often the hotkey had been pressed by then.
    allowed: dict[str, int] = field(default_factory=dict)
    # What the model calls each control, by its handle.
    numbers: dict[str, int] = field(default_factory=dict)


def is_switched_on() -> bool:
    return load_settings().of(DesktopSettings).desktop_control


def _check() -> Check:
    name = tr("Desktop control")
    try:
        if not is_switched_on():
            return Check(name, True, tr("Off. The assistant cannot see or operate other applications."))
        backend().open_screen().close()
    except YologateError as error:
        return Check(name, False, str(error))
    if problem := backend().problem():
        return Check(name, False, *problem)
    return Check(name, True, tr("On. You allow each application for each task."))


class DesktopControl(Service):
    def __init__(self) -> None:
        self.tasks: defaultdict[str, DesktopTask] = defaultdict(DesktopTask)
        # There is one pointer and one keyboard for all conversations.
        self.input_lock = threading.Lock()

    async def end_task(self, conversation: str) -> None:
        self.tasks.pop(conversation, None)

    async def checks(self) -> list[Check]:
        return [await asyncio.to_thread(_check)]
