"""What desktop control keeps between calls: which applications each task may operate."""

import threading
from collections import defaultdict
from dataclasses import dataclass, field

from yologate.features.desktop.controls import Judge
from yologate.protocol.service import Service


@dataclass
class DesktopTask:
    # Each `Window.owner` that the user allowed, and how often the hotkey had been pressed by then.
    allowed: dict[str, int] = field(default_factory=dict)
    # What the model calls each control, by its handle.
    numbers: dict[str, int] = field(default_factory=dict)


class AllowedApps(Service):
    def __init__(self) -> None:
        self.tasks: defaultdict[str, DesktopTask] = defaultdict(DesktopTask)
        # There is one pointer and one keyboard for all conversations.
        self.input_lock = threading.Lock()

    @property
    def judge(self) -> Judge:
        raise NotImplementedError

    async def end_task(self, conversation: str) -> None:
        self.tasks.pop(conversation, None)
