"""How schedules join the app."""

from typing import TYPE_CHECKING

from yologate.features.schedules import commands
from yologate.features.schedules.tables import TABLES
from yologate.runtime.feature import CliCommands, Feature, Services, ToolGroups, WindowExtensions
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.runtime.core import Core
    from yologate.store.store import Store


class SchedulesFeature(Feature):
    commands = commands
    tables = TABLES

    def services(self, core: "Core") -> Services:
        from yologate.features.schedules.service import Scheduler

        return [Scheduler(core.store, core.bus, core.requests, core.modes, core.sessions, core.services)]

    def starts_with_app(self, store: "Store") -> bool:
        from yologate.features.schedules.store import ScheduleStore

        return bool(ScheduleStore(store.database).all())

    def tool_groups(self) -> ToolGroups:
        from yologate.features.schedules.tools import GROUP

        return [GROUP]

    def cli_commands(self) -> CliCommands:
        from yologate.features.schedules.cli import schedule

        return [schedule]

    def window_extensions(self) -> WindowExtensions:
        from yologate.features.schedules.page import SchedulesPage
        from yologate.frontends.qt.window.extensions import SidebarPage

        return [SidebarPage("schedules", tr("Schedules"), "calendar", SchedulesPage)]
