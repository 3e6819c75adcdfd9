"""Gives the desktop tools the gate's judgement, and `yologate doctor` its lines about them."""

import asyncio
import contextlib
import sys

from yologate.config.settings_file import load_settings
from yologate.features.desktop.allowed_apps import AllowedApps
from yologate.features.desktop.controls import Judge
from yologate.features.desktop.settings import DesktopSettings
from yologate.protocol.errors import YologateError
from yologate.protocol.records import Check
from yologate.text.translation import tr


def _checks() -> list[Check]:
    from yologate.features.desktop.screen import open_screen

    name = tr("Desktop control")
    try:
        if not load_settings().of(DesktopSettings).desktop_control:
            return [Check(name, True, tr("Off. The assistant cannot see or operate other applications."))]
        with contextlib.closing(open_screen()):
            pass
    except YologateError as error:
        return [Check(name, False, str(error))]
    if sys.platform == "linux":
        from yologate.features.desktop.backends.x11.bus import open_accessibility_bus

        bus, _ = open_accessibility_bus(switch_on=False)
        if not bus:
            detail = tr("There is no accessibility service, so controls cannot be read and every click asks.")
            remedy = tr("On Debian or Ubuntu, run: sudo apt install {packages}", packages="at-spi2-core")
            return [Check(name, False, detail, remedy)]
        bus.close()
    return [Check(name, True, tr("On. You allow each application for each task."))]


class DesktopControl(AllowedApps):
    @property
    def judge(self) -> Judge:
        from yologate.features.desktop import control_rules

        return control_rules

    async def checks(self) -> list[Check]:
        return await asyncio.to_thread(_checks)
