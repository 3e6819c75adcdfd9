"""The desktop checks of `yologate doctor`: display, tray, notifications and hotkey. Imports no Qt."""

from yologate.platform import desktop_services
from yologate.platform.display_probe import check_display, check_libraries
from yologate.platform.hotkey.hotkey import Hotkey, hotkey_workaround
from yologate.platform.hotkey.listener import HotkeyState
from yologate.protocol.records import Check
from yologate.protocol.settings import Settings
from yologate.text.translation import tr


def desktop_checks(settings: Settings, app_running: bool) -> list[Check]:
    display = check_display()
    rest = [*_panel_checks(), _check_hotkey(settings.hotkey, app_running)] if display.ok else []
    return [display, check_libraries(), *rest]


def _panel_checks() -> list[Check]:
    has_tray, has_notifications = desktop_services.has_tray(), desktop_services.has_notification_service()
    tray = Check(
        tr("Tray"),
        has_tray,
        tr("This desktop has one.") if has_tray else tr("This desktop has none, so Yologate lives in its window."),
        "" if has_tray else tr("Add a tray to your panel. On GNOME, install the AppIndicator extension."),
    )
    notifications = Check(
        tr("Notifications"),
        has_notifications,
        tr("This desktop shows them.") if has_notifications else tr("No notification service is running."),
        "" if has_notifications else tr("Install one, such as dunst or mako. Until then the tray icon shows them."),
    )
    return [tray, notifications]


def _check_hotkey(text: str, app_running: bool) -> Check:
    states: list[HotkeyState] = []
    Hotkey(lambda: None, states.append).probe(text)
    name, state = tr("Hotkey"), states[0]
    if state.is_held and app_running:
        # No platform says who holds a key.
        return Check(name, True, tr("{keys} is in use. If not by Yologate, its tray menu says so.", keys=text))
    if state.cause:
        return Check(name, False, state.cause, hotkey_workaround())
    return Check(name, True, tr("{keys} is available.", keys=state.keys) if state.keys else tr("None is set."))
