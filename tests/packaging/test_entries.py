"""The entries are judged by the programs that desktops use for them."""

import json
import os
import plistlib
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.desktop import require_programs
from tests.support.terminal import yologate
from yologate.platform import autostart, desktop_entry
from yologate.platform.autostart import entry_file, start_at_log_in, starts_at_log_in
from yologate.platform.folders import RESOURCES, data_folder
from yologate.protocol.errors import YologateError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the entries are those of Linux desktops")

NAMES = ["plain", "two words", 'it\'s "ours"', "100%f", "a=b", "$HOME `id` \\ ; #", "도구 工具", "line\nbreak"]


@pytest.fixture(autouse=True)
def programs():
    require_programs({"desktop-file-validate": "desktop-file-utils", "gio": "libglib2.0-bin"})


def complaints(file):
    done = subprocess.run(["desktop-file-validate", file], capture_output=True, text=True)
    return done.stdout + done.stderr


def install_in(folder, monkeypatch):
    """A program that prints its YOLOGATE_HOME and its arguments."""
    folder.mkdir()
    program = folder / "yologate"
    program.write_text('#!/bin/sh\nprintf \'%s|\' "$YOLOGATE_HOME" "$@"\n')
    program.chmod(0o755)
    for module in (desktop_entry, autostart):
        monkeypatch.setattr(module, "program", lambda: (str(program),))
    return program


def launch(file):
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "DBUS_SESSION_BUS_ADDRESS")}
    return subprocess.run(["gio", "launch", file], env=environment, capture_output=True, text=True)


def test_the_packaged_entry_is_valid_and_in_every_language():
    file = RESOURCES / "yologate.desktop"
    assert complaints(file) == ""
    for language in ("ko", "zh"):
        words = json.loads((RESOURCES / "translations" / f"{language}.json").read_text())
        assert f"Name[{language}]={words['All back to safe']}\n" in file.read_text()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("has_own_home", [False, True])
def test_log_in_starts_it_hidden_wherever_it_is(tmp_path, monkeypatch, name, has_own_home):
    install_in(tmp_path / name, monkeypatch)
    monkeypatch.setenv("YOLOGATE_HOME", str(tmp_path / name / "data") if has_own_home else "")
    assert not starts_at_log_in()
    start_at_log_in(True)
    assert starts_at_log_in()
    assert complaints(entry_file()) == ""
    assert launch(entry_file()).stdout == f"{os.environ['YOLOGATE_HOME']}|--hidden|"
    start_at_log_in(False)
    assert (starts_at_log_in(), os.listdir(entry_file().parent)) == (False, [])


@pytest.mark.parametrize(
    ("line", "is_on"),
    [("Hidden=true", False), ("X-GNOME-Autostart-enabled=false", False), ("X-GNOME-Autostart-Delay=9", True)],
)
def test_what_the_desktop_sets_counts(line, is_on):
    start_at_log_in(True)
    entry_file().write_text(entry_file().read_text().replace("Type=", f"{line}\nType="), newline="\r\n")
    assert starts_at_log_in() is is_on
    start_at_log_in(True)
    assert starts_at_log_in()


def test_the_entry_of_an_installation_that_is_gone_is_off(tmp_path, monkeypatch):
    program = install_in(tmp_path / "old", monkeypatch)
    start_at_log_in(True)
    program.unlink()
    assert launch(entry_file()).returncode
    install_in(tmp_path / "new", monkeypatch)
    assert not starts_at_log_in()


def test_a_link_is_replaced_and_its_target_kept(tmp_path):
    (tmp_path / "system.desktop").write_text("theirs")
    entry_file().parent.mkdir(parents=True)
    entry_file().symlink_to(tmp_path / "system.desktop")
    start_at_log_in(True)
    assert (entry_file().is_symlink(), (tmp_path / "system.desktop").read_text()) == (False, "theirs")


def test_a_folder_that_cannot_be_made_is_named(home):
    (home / ".config").write_text("a file")
    with pytest.raises(YologateError, match=r"autostart/yologate\.desktop could not be changed"):
        start_at_log_in(True)


def test_the_launch_agent(tmp_path, home, monkeypatch):
    program = install_in(tmp_path / "A & <B>", monkeypatch)
    monkeypatch.setattr(sys, "platform", "darwin")
    start_at_log_in(True)
    (file,) = (home / "Library" / "LaunchAgents").iterdir()
    job = plistlib.loads(file.read_bytes())
    assert (f"{job['Label']}.plist", job["ProgramArguments"]) == (file.name, [str(program), "--hidden"])
    assert (job["EnvironmentVariables"], starts_at_log_in()) == ({"YOLOGATE_HOME": str(data_folder())}, True)
    start_at_log_in(False)
    assert not file.exists()


def test_the_menu_entry_comes_and_goes(home):
    entry = Path(yologate("menu-entry").stdout.split(": ")[1].strip())
    assert (entry, complaints(entry)) == (home / ".local/share/applications/yologate.desktop", "")
    assert (home / ".local/share/icons/hicolor/scalable/apps/yologate.svg").exists()
    safe = entry.read_text().split("[Desktop Action safe]")[1].split("Exec=")[1].splitlines()[0]
    assert "in safe mode" in subprocess.check_output(safe, shell=True, text=True)
    assert yologate("menu-entry", "--remove").returncode == 0
    assert [path for path in home.rglob("*") if path.is_file()] == []
