"""Real input methods on the test desktop, with the variables that their users have."""

from tests.support.programs import require_programs, until

ENGINES = {"ibus": {"ko": "hangul", "zh": "libpinyin"}, "fcitx": {"ko": "hangul", "zh": "pinyin"}}
PROGRAMS = {"ibus-daemon": "ibus ibus-hangul ibus-libpinyin", "fcitx5": "fcitx5 fcitx5-hangul fcitx5-pinyin"}
IBUS_SETTINGS = """[org/freedesktop/ibus/engine/hangul]
initial-input-mode='hangul'
"""
FCITX_PROFILE = """[Groups/0]
Name=Default
Default Layout=us
DefaultIM={engine}
[Groups/0/Items/0]
Name=keyboard-us
[Groups/0/Items/1]
Name={engine}
[GroupOrder]
0=Default
"""


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _start_ibus(desktop, engine):
    from jeepney import DBusAddress, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    _write(desktop.folder / ".config/glib-2.0/settings/keyfile", IBUS_SETTINGS)
    announcement, address = desktop.folder / "ibus-address", f"unix:path={desktop.folder}/ibus"
    desktop.environment |= {"IBUS_ADDRESS_FILE": str(announcement), "GSETTINGS_BACKEND": "keyfile"}
    parts = ("--panel=disable", "--emoji-extension=disable", "--config=/usr/libexec/ibus-memconf")
    desktop.start("ibus-daemon", *parts, f"--address={address}")
    until(announcement.exists, "IBus")
    desktop.wait_for_service("org.freedesktop.IBus.Config", address)
    with open_dbus_connection(address) as bus:
        daemon = DBusAddress("/org/freedesktop/IBus", "org.freedesktop.IBus", "org.freedesktop.IBus")
        unwrap_msg(bus.send_and_get_reply(new_method_call(daemon, "SetGlobalEngine", "s", (engine,))))


def _start_fcitx(desktop, engine):
    _write(desktop.folder / ".config/fcitx5/profile", FCITX_PROFILE.format(engine=engine))
    _write(desktop.folder / ".config/fcitx5/config", "[Behavior]\nActiveByDefault=True\n")
    desktop.start("fcitx5", "--disable=all", f"--enable=keyboard,xcb,dbus,ibusfrontend,punctuation,{engine}")
    desktop.wait_for_service("org.freedesktop.portal.IBus")


def start_input_method(desktop, framework, language):
    require_programs(PROGRAMS)
    {"ibus": _start_ibus, "fcitx": _start_fcitx}[framework](desktop, ENGINES[framework][language])
    desktop.environment |= {"QT_IM_MODULE": framework, "XMODIFIERS": f"@im={framework}"}
