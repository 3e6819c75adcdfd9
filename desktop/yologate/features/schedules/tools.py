"""The tools for schedules. None of them has a way to set a mode."""

from collections.abc import Callable
from typing import ClassVar

from msgspec import json
from msgspec.structs import replace

from yologate.features.schedules.commands import SaveSchedule
from yologate.features.schedules.service import Scheduler, check_task
from yologate.protocol.effects import Effect
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome


def _confirmed_action(headline: str, task: str, fields: dict[str, str], do: Callable[[], str]) -> Action:
    async def run() -> ToolOutcome:
        return ToolOutcome(do())

    reason = tr("A schedule runs later, with nobody watching.")
    shown = tuple((name, value) for name, value in fields.items() if value)
    return Action(run, [Effect("system", headline, reason, text=task, fields=shown, headline=headline)])


class CreateSchedule(Tool, frozen=True):
    """Have a task done later or regularly, in this folder. `when` is plain words ("every Friday at 17:00", "in 20
    minutes") or cron. Write `task` so that it can be done with no memory of this chat. Leave `zone` out for the
    user's own."""

    name: ClassVar = "create_schedule"
    when: str
    task: str
    title: str = ""
    zone: str = ""

    def summary(self) -> str:
        return f"{self.when}: {self.title or one_line(self.task, 60)}"

    def propose(self, context: ToolContext) -> Action:
        scheduler, folder = context.app.service(Scheduler), str(context.workspace.root)
        check_task(self.task)
        runs = ", ".join(scheduler.preview(self.when, self.zone))

        def create() -> str:
            made = scheduler.save(SaveSchedule(self.task, self.when, self.title, self.zone, folder))
            return (
                f"Scheduled as {made.conversation.id}, next at {runs}. It runs in a conversation of its own, in safe "
                "mode. Only the user can turn on yolo for it, under Schedules or in that conversation."
            )

        fields = {tr("When"): self.when, tr("Next runs"): runs, tr("Folder"): folder, tr("Mode"): tr("Safe")}
        headline = tr("Schedule “{title}”", title=one_line(self.title or self.task, 60))
        return _confirmed_action(headline, self.task, fields, create)


class ListSchedulesTool(Tool, frozen=True):
    """List the schedules."""

    name: ClassVar = "list_schedules"
    reads_only: ClassVar = True

    def propose(self, context: ToolContext) -> Action:
        async def run() -> ToolOutcome:
            rows = [
                {"id": it.conversation.id, "title": it.conversation.title, "when": it.when, "task": it.task}
                | {"state": "paused" if it.paused else "active" if it.next_run else "over"}
                for it in context.app.service(Scheduler).all()
            ]
            return ToolOutcome(json.encode(rows).decode())

        return Action(run)


class ChangeSchedule(Tool, frozen=True):
    """Change a schedule's time or task, or pause or resume it."""

    name: ClassVar = "change_schedule"
    id: str
    when: str = ""
    task: str = ""
    paused: bool | None = None

    def propose(self, context: ToolContext) -> Action:
        scheduler = context.app.service(Scheduler)
        was = scheduler.find(self.id)
        paused = was.paused if self.paused is None else self.paused
        wanted = replace(was, task=self.task or was.task, when=self.when or was.when, paused=paused)
        check_task(wanted.task)

        def change() -> str:
            scheduler.save(SaveSchedule(wanted.task, wanted.when, zone=was.zone, id=self.id))
            scheduler.pause(self.id, paused)
            return "Changed."

        runs = ", ".join(scheduler.preview(self.when, was.zone)) if self.when else ""
        fields = {
            tr("When"): wanted.when,
            tr("Next runs"): tr("Paused") if paused else runs,
            tr("Folder"): was.conversation.workspace,
            tr("Mode"): tr("Yolo") if was.conversation.yolo else tr("Safe"),
        }
        headline = tr("Change the schedule “{title}”", title=was.conversation.title)
        return _confirmed_action(headline, wanted.task, fields, change)


class RemoveScheduleTool(Tool, frozen=True):
    """Remove a schedule."""

    name: ClassVar = "remove_schedule"
    id: str

    def propose(self, context: ToolContext) -> Action:
        scheduler = context.app.service(Scheduler)
        was = scheduler.find(self.id)

        def remove() -> str:
            scheduler.remove(self.id, "")
            return "Removed."

        headline = tr("Remove the schedule “{title}”", title=was.conversation.title)
        return _confirmed_action(headline, was.task, {tr("When"): was.when}, remove)


GROUP = ToolGroup(
    "schedules", "do a task later or regularly", (CreateSchedule, ListSchedulesTool, ChangeSchedule, RemoveScheduleTool)
)
