"""Tasks that run at set times. Each has a conversation of its own, whose id and mode are the schedule's."""

from msgspec import Struct

from yologate.protocol.commands import Command
from yologate.protocol.records import Conversation

TOPIC = "schedules"


class Schedule(Struct, frozen=True):
    conversation: Conversation
    task: str
    # In plain words or cron.
    when: str
    # Empty for this computer's.
    zone: str
    paused: bool
    last_run: float | None
    # None while it is paused, and once it has no more runs.
    next_run: float | None


class ListSchedules(Command[list[Schedule]], frozen=True):
    pass


class PreviewSchedule(Command[list[str]], frozen=True):
    """Its next few runs, as local times."""

    when: str
    zone: str = ""


class SaveSchedule(Command[Schedule], frozen=True):
    """With no id it is a new one, in safe mode."""

    task: str
    when: str
    title: str = ""
    zone: str = ""
    # By default as it is, or ~/Yologate.
    workspace: str | None = None
    id: str | None = None


class PauseSchedule(Command[None], frozen=True):
    """Runs that fall in a pause are not made up for."""

    id: str
    paused: bool


class RunSchedule(Command[None], frozen=True):
    """Now, besides its usual times."""

    id: str


class RemoveSchedule(Command[None], frozen=True):
    """Its conversation stays, in safe mode."""

    id: str
    via: str = ""
