"""Starting at log-in. The system's own entry is the setting, so the two cannot disagree."""

import contextlib
import plistlib
import re
import subprocess
import sys
from pathlib import Path

import platformdirs

from yologate.platform.atomic_write import explaining_write_errors
from yologate.platform.desktop_entry import FILE_NAME, entry_text, folder_variables, write_or_remove
from yologate.platform.own_executable import is_bundle, program, windowed_program

# Also the identifier of the macOS bundle.
LABEL = "app.yologate.Yologate"
HIDDEN = "--hidden"

_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
# How a desktop's own settings switch an entry off.
_SWITCHED_OFF = re.compile(r"(?mi)^(Hidden *= *true|X-GNOME-Autostart-enabled *= *false)")
_PROGRAM_LINE = re.compile(r"(?m)^TryExec=.*")


def entry_file() -> Path:
    """Not used on Windows, where the entry is in the registry."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
    return platformdirs.user_config_path() / "autostart" / FILE_NAME


def launch_agent() -> bytes:
    job = {
        "Label": LABEL,
        "ProgramArguments": [*program(), HIDDEN],
        "EnvironmentVariables": folder_variables(),
        "RunAtLoad": True,
        "LimitLoadToSessionType": "Aqua",
        # Otherwise launchd slows it down as background work.
        "ProcessType": "Interactive",
    }
    return plistlib.dumps(job | ({"AssociatedBundleIdentifiers": [LABEL]} if is_bundle() else {}))


if sys.platform == "win32":
    import winreg

    def _run_value() -> str:
        first, *rest = windowed_program()
        return f'"{Path(first)}" {subprocess.list2cmdline([*rest, HIDDEN])}'

    def starts_at_log_in() -> bool:
        with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            return bool(winreg.QueryValueEx(key, "Yologate")[0] == _run_value())
        return False

    def start_at_log_in(is_on: bool) -> None:
        with explaining_write_errors(_RUN_KEY), winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            if is_on:
                winreg.SetValueEx(key, "Yologate", 0, winreg.REG_SZ, _run_value())
            else:
                with contextlib.suppress(FileNotFoundError):
                    winreg.DeleteValue(key, "Yologate")

else:

    def starts_at_log_in() -> bool:
        """Whether this installation does. An entry that an earlier one left behind does not count."""
        try:
            stored = entry_file().read_bytes()
        except OSError:
            return False
        if sys.platform == "darwin":
            return stored == launch_agent()
        text = stored.decode(errors="replace").replace("\r\n", "\n")
        ours = (*_PROGRAM_LINE.findall(entry_text()), "TryExec=yologate")
        return not _SWITCHED_OFF.search(text) and all(line in ours for line in _PROGRAM_LINE.findall(text))

    def start_at_log_in(is_on: bool) -> None:
        with explaining_write_errors(entry_file()):
            entry = launch_agent() if sys.platform == "darwin" else entry_text(HIDDEN).encode()
        write_or_remove(entry_file(), entry if is_on else None)
