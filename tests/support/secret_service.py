"""A real gnome-keyring on a D-Bus session of its own."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

# It names no services to start, so no password prompt can appear: an unlock is dismissed.
_BUS = """<busconfig><type>session</type><listen>unix:dir={folder}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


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
    """Gives the default collection, unlocked."""
    if not (shutil.which("dbus-daemon") and shutil.which("gnome-keyring-daemon")):
        pytest.skip("needs dbus-daemon and gnome-keyring")
    import secretstorage
    from jeepney import MatchRule, message_bus

    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        Path(folder, "bus.conf").write_text(_BUS.format(folder=folder))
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
        yield secretstorage.get_default_collection(connection)
