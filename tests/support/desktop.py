"""A real X11 desktop of the test's own: window manager, tray, notification server and session bus."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.support.programs import require_programs, until

# Each program, and the Debian package that holds it.
PROGRAMS = {
    "Xvfb": "xvfb",
    "openbox": "openbox",
    "trayer": "trayer",
    "dunst": "dunst",
    "dbus-daemon": "dbus-daemon",
    "xdotool": "xdotool",
    "import": "imagemagick",
}
ACCESSIBILITY_BUS = "/usr/libexec/at-spi-bus-launcher"
WIDTH, HEIGHT = 1400, 900
# With no service folders, nothing installed on the machine can be started through this bus.
BUS_CONFIG = """<busconfig><type>session</type><listen>unix:dir={folder}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""
DUNST_CONFIG = """[global]
origin = top-right
markup = full
mouse_left_click = do_action, close_current
"""


@dataclass(frozen=True)
class Notification:
    summary: str
    body: str
    actions: list[str]


@dataclass(frozen=True)
class Window:
    id: int
    title: str
    # The second half of WM_CLASS.
    program: str
    x: int
    y: int
    width: int
    height: int


class Desktop:
    """Use it in a `with`. A process given `environment` runs on it."""

    def __init__(self, tray=True):
        require_programs(PROGRAMS)
        # A test with Qt in its own process swaps this for a wait that keeps Qt's events flowing.
        self.pause = time.sleep
        self._notifications = []
        with ExitStack() as self._stack:
            # pytest's own folders can be too long for a socket's name. An input method's engine outlives its daemon
            # for a moment, and saves into this one as it goes.
            folder = tempfile.TemporaryDirectory(prefix="desktop-", ignore_cleanup_errors=True)
            self.folder = Path(self._stack.enter_context(folder))
            self.environment = {"QT_QPA_PLATFORM": "xcb", "XDG_SESSION_TYPE": "x11", "WAYLAND_DISPLAY": ""}
            self._start_display()
            self._start_bus()
            self.start("openbox", "--sm-disable")
            self._start_notification_server()
            until(lambda: self._owner("WM_S0") and self._property(self._root, "_NET_CLIENT_LIST") is not None)
            if tray:
                self.start_tray()
            self._stack = self._stack.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._stack.close()

    def _own_environment(self):
        return {"PATH": os.environ["PATH"], "HOME": str(self.folder), "LANG": "C.UTF-8"} | self.environment

    def start(self, *command, **options):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen(command, env=self._own_environment(), **quiet | options)
        self._stack.enter_context(process)
        self._stack.callback(process.terminate)
        return process

    def _start_display(self):
        from Xlib.display import Display

        command = f"Xvfb -displayfd 1 -nolisten tcp -noreset -dpi 96 -screen 0 {WIDTH}x{HEIGHT}x24"
        number = self.start(*command.split(), stdout=subprocess.PIPE).stdout.readline()
        self.environment["DISPLAY"] = f":{int(number)}"
        self.display = Display(self.environment["DISPLAY"])
        self._stack.callback(self.display.close)
        self._root = self.display.screen().root

    def _start_bus(self):
        from jeepney.bus_messages import Monitoring
        from jeepney.io.blocking import open_dbus_connection

        config = self.folder / "bus.conf"
        config.write_text(BUS_CONFIG.format(folder=self.folder))
        bus = self.start("dbus-daemon", f"--config-file={config}", "--print-address", stdout=subprocess.PIPE)
        self.bus_address = self.environment["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().decode().strip()
        self._monitor = self._stack.enter_context(open_dbus_connection(self.bus_address))
        self._monitor.send_and_get_reply(Monitoring().BecomeMonitor(["type=method_call,member=Notify"]))

    def _start_notification_server(self):
        (self.folder / "dunstrc").write_text(DUNST_CONFIG)
        self.start("dunst", "-config", str(self.folder / "dunstrc"))
        self.wait_for_service("org.freedesktop.Notifications")

    def wait_for_service(self, name, bus_address=None):
        from jeepney.bus_messages import message_bus
        from jeepney.io.blocking import open_dbus_connection

        with open_dbus_connection(bus_address or self.bus_address) as bus:
            until(lambda: bus.send_and_get_reply(message_bus.NameHasOwner(name)).body[0], name)

    def start_accessibility(self):
        """The bus over which applications describe their controls. As on most desktops, it is not yet switched on."""
        require_programs({ACCESSIBILITY_BUS: "at-spi2-core"})
        self.environment |= {"XDG_RUNTIME_DIR": str(self.folder), "GSETTINGS_BACKEND": "memory"}
        self.start(ACCESSIBILITY_BUS, "--launch-immediately")
        self.wait_for_service("org.a11y.Bus")

    def start_tray(self, colour="0x2b2b2b"):
        options = f"--edge bottom --align right --widthtype pixel --width 120 --height 24 --tint {colour}"
        tray = self.start("trayer", *options.split(), "--transparent", "true", "--alpha", "0")
        until(lambda: self._owner("_NET_SYSTEM_TRAY_S0"), "the tray")
        return tray

    def _owner(self, selection):
        return self.display.get_selection_owner(self.display.intern_atom(selection))

    def _property(self, window, name):
        found = window.get_full_property(self.display.intern_atom(name), 0)
        return found and found.value

    def until(self, look, what=""):
        return until(look, what, pause=self.pause)

    def run(self, *command):
        return subprocess.run(command, env=self._own_environment(), check=True, capture_output=True, text=True).stdout

    def visible_below(self, parent):
        from Xlib import X
        from Xlib.error import XError

        try:
            for child in parent.query_tree().children:
                if child.get_attributes().map_state == X.IsViewable:
                    size, place = child.get_geometry(), self._root.translate_coords(child, 0, 0)
                    name = self._property(child, "_NET_WM_NAME") or self._property(child, "WM_NAME") or b""
                    title = name.decode(errors="replace")
                    if names := child.get_wm_class():
                        yield Window(child.id, title, names[1], place.x, place.y, size.width, size.height)
                    yield from self.visible_below(child)
        except XError:
            # It closed while it was being looked at.
            return

    def windows(self, title=""):
        """What is on the screen now with this in its title, from bottom to top."""
        return [window for window in self.visible_below(self._root) if title in window.title]

    def window(self, title):
        """Waits for a window with this in its title."""
        return self.until(lambda: self.windows(title), f"a window called {title}")[-1]

    def focused(self):
        """The id of the window that has the keyboard."""
        return self._property(self._root, "_NET_ACTIVE_WINDOW")[0]

    def focus(self, window):
        self.run("xdotool", "windowactivate", str(window.id))
        self.until(lambda: self.focused() == window.id, f"{window.title} to get the focus")

    def close_window(self, window):
        """Sends what a window manager sends for its close button, which needs no focus."""
        from Xlib.protocol.event import ClientMessage

        target = self.display.create_resource_object("window", window.id)
        protocols, delete = map(self.display.intern_atom, ("WM_PROTOCOLS", "WM_DELETE_WINDOW"))
        target.send_event(ClientMessage(window=target, client_type=protocols, data=(32, [delete, 0, 0, 0, 0])))
        self.display.sync()

    def tray_icon(self):
        """Waits for an icon in the tray."""

        def icons():
            panels = [window for window in self.windows() if window.program == "trayer"]
            inside = (self.visible_below(self.display.create_resource_object("window", it.id)) for it in panels)
            return [window for windows in inside for window in windows if window.program != "trayer"]

        return self.until(icons, "a tray icon")[0]

    def click(self, window, x=None, y=None, button=1):
        """A real click, by default in the middle. A negative x or y counts from the right or the bottom."""
        x = window.width // 2 if x is None else x % window.width
        y = window.height // 2 if y is None else y % window.height
        self.click_at(window.x + x, window.y + y, button)

    def click_at(self, x, y, button=1):
        self.run("xdotool", "mousemove", str(x), str(y), "click", "--delay", "0", str(button))

    def press(self, *keys):
        """Real key presses, named as xdotool names them: "Return", "ctrl+alt+shift+s"."""
        self.run("xdotool", "key", *keys)

    def type(self, text):
        self.run("xdotool", "type", "--delay", "2", "--", text)

    def notifications(self):
        """Every notification sent so far."""
        from jeepney import MessageType

        try:
            while True:
                message = self._monitor.receive(timeout=0)
                if message.header.message_type == MessageType.method_call:
                    self._notifications.append(Notification(*message.body[3:6]))
        except TimeoutError:
            return list(self._notifications)

    def forget_notifications(self):
        self.notifications()
        self._notifications.clear()

    def notification(self, text):
        """Waits for a notification that says this."""
        return self.until(
            lambda: [seen for seen in self.notifications() if text in f"{seen.summary}\n{seen.body}"],
            f"a notification that says {text}",
        )[-1]

    def colours(self, window):
        """Every colour on the screen where a window is, as "#rrggbb"."""
        from Xlib import X

        pixels = self._root.get_image(window.x, window.y, window.width, window.height, X.ZPixmap, 0xFFFFFF).data
        return {f"#{pixel & 0xFFFFFF:06x}" for pixel in set(memoryview(pixels).cast("I"))}

    def screenshot(self, path, window=None):
        """Saves the screen, or the part that a window covers, in the format that the path's ending names."""
        crop = ["-crop", f"{window.width}x{window.height}+{window.x}+{window.y}", "+repage"] if window else []
        self.run("import", "-silent", "-window", "root", *crop, str(path))
        return path
