"""A real gnome-keyring on a D-Bus session of its own."""

import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

from tests.support.desktop import BUS_CONFIG
from tests.support.programs import require_programs


@contextlib.contextmanager
def _running(command, folder, **variables):
    environment = {"PATH": os.environ["PATH"], "HOME": folder, "XDG_RUNTIME_DIR": folder} | variables
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def secret_service(monkeypatch):
    """Gives the default collection, unlocked. The bus can start no password prompt, so an unlock is dismissed."""
    require_programs({"dbus-daemon": "dbus-daemon", "gnome-keyring-daemon": "gnome-keyring"})
    import secretstorage
    from jeepney import DBusAddress, MatchRule, message_bus, new_method_call

    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        Path(folder, "bus.conf").write_text(BUS_CONFIG.format(folder=folder))
        bus = stack.enter_context(
            _running(["dbus-daemon", f"--config-file={folder}/bus.conf", "--print-address"], folder)
        )
        address = bus.stdout.readline().strip()
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        connection = stack.enter_context(secretstorage.dbus_init())
        arrival = MatchRule(member="NameOwnerChanged")
        arrival.add_arg_condition(0, "org.freedesktop.secrets")
        connection.send_and_get_reply(message_bus.AddMatch(arrival))
        command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        with connection.filter(arrival) as arrivals:
            daemon = stack.enter_context(_running(command, folder, DBUS_SESSION_BUS_ADDRESS=address))
            daemon.stdin.write("password")
            daemon.stdin.close()
            connection.recv_until_filtered(arrivals, timeout=60)
        # The daemon frees its default alias for each new sender, the bus included, while another thread may be
        # reading it. This is answered only once both senders are known.
        service = DBusAddress("/org/freedesktop/secrets", "org.freedesktop.secrets", "org.freedesktop.Secret.Service")
        connection.send_and_get_reply(new_method_call(service, "ReadAlias", "s", ("default",)), timeout=60)
        yield secretstorage.get_default_collection(connection)
