"""How schedules join the app."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from yologate.features.schedules import commands
from yologate.features.schedules.tables import TABLES
from yologate.protocol.service import Service
from yologate.runtime.feature import Feature, WindowExtension
from yologate.text.translation import tr

if TYPE_CHECKING:
    import click

    from yologate.runtime.core import Core
    from yologate.store.store import Store
    from yologate.tools.catalogue import ToolGroup


class SchedulesFeature(Feature):
    commands = commands
    tables = TABLES

    def services(self, core: Core) -> Sequence[Service]:
        from yologate.features.schedules.service import Scheduler

        return [Scheduler(core.store, core.bus, core.requests, core.modes, core.sessions, core.services)]

    def starts_with_app(self, store: Store) -> bool:
        from yologate.features.schedules.store import ScheduleStore

        return bool(ScheduleStore(store.database).all())

    def tool_groups(self) -> Sequence[ToolGroup]:
        from yologate.features.schedules.tools import GROUP

        return [GROUP]

    def cli_commands(self) -> Sequence[click.Command]:
        from yologate.features.schedules.cli import schedule

        return [schedule]

    def window_extensions(self) -> Sequence[WindowExtension]:
        from yologate.features.schedules.page import SchedulesPage
        from yologate.frontends.qt.window.extensions import SidebarPage

        return [SidebarPage("schedules", tr("Schedules"), "calendar", SchedulesPage)]
