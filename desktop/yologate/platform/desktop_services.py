"""The desktop's tray and notification service. macOS and Windows always have both, and Linux may have neither."""

import contextlib
import sys
from typing import TYPE_CHECKING

from yologate.platform.display_probe import qt_platform

if TYPE_CHECKING:
    from yologate.platform.dbus_notifications import DBusNotifications

TRAY_CLICK_OPENS_MENU = sys.platform == "darwin"

_BUS_SECONDS = 5


def _is_on_session_bus(name: str) -> bool:
    """Whether that service is running, or the bus would start it."""
    from jeepney import message_bus
    from jeepney.io.blocking import open_dbus_connection

    with contextlib.suppress(KeyError, OSError), open_dbus_connection() as bus:
        calls = (message_bus.ListNames(), message_bus.ListActivatableNames())
        return any(name in bus.send_and_get_reply(call, timeout=_BUS_SECONDS).body[0] for call in calls)
    return False


def _has_xembed_tray() -> bool:
    from Xlib.display import Display
    from Xlib.error import DisplayError

    with contextlib.suppress(DisplayError), contextlib.closing(Display()) as display:
        selection = display.intern_atom(f"_NET_SYSTEM_TRAY_S{display.get_default_screen()}")
        return bool(display.get_selection_owner(selection))
    return False


def has_tray() -> bool:
    if sys.platform != "linux":
        return True
    return _is_on_session_bus("org.kde.StatusNotifierWatcher") or (qt_platform() == "xcb" and _has_xembed_tray())


def has_notification_service() -> bool:
    return sys.platform != "linux" or _is_on_session_bus("org.freedesktop.Notifications")


def connect_notifications() -> "DBusNotifications | None":
    """None where there is no session bus, so that only the tray icon can show a notification."""
    if sys.platform == "linux":
        from yologate.platform.dbus_notifications import DBusNotifications

        with contextlib.suppress(KeyError, OSError):
            return DBusNotifications()
    return None
