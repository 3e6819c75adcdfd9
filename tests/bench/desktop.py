"""The tray app on the test desktop: the hotkey's delay, idle wake-ups, and the cost of a huge request."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

from tests.support.desktop import Desktop
from tests.ui.requests import deletion, request

IDLE_SECONDS = 10


def wake_ups(process):
    return sum(psutil.Process(thread.id).num_ctx_switches().voluntary for thread in process.threads())


def press_hotkey(desktop):
    from Xlib import XK, X

    codes = [desktop.display.keysym_to_keycode(key) for key in (XK.XK_Control_L, XK.XK_Alt_L, XK.XK_Shift_L, XK.XK_s)]
    for event in (X.KeyPress, X.KeyRelease):
        for code in codes:
            desktop.display.xtest_fake_input(event, code)
    desktop.display.flush()


def measure_app(desktop):
    yologate = [sys.executable, "-m", "yologate"]
    with subprocess.Popen(yologate) as app:
        desktop.tray_icon()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([*yologate, "chat", "--json", "--workspace", "."], **pipes) as chat:
            delays = []
            for _ in range(20):
                print('{"type": "say", "text": "/yolo"}', file=chat.stdin, flush=True)
                next(line for line in chat.stdout if '"idle"' in line)
                time.sleep(0.1)
                start = time.perf_counter()
                press_hotkey(desktop)
                next(line for line in chat.stdout if '"mode"' in line)
                delays.append(time.perf_counter() - start)
            chat.communicate()
        print(f"hotkey to safe mode, as a terminal hears it: median {statistics.median(delays) * 1000:.1f} ms")
        desktop.press("alt+F4")
        time.sleep(IDLE_SECONDS)
        before = wake_ups(psutil.Process(app.pid))
        time.sleep(IDLE_SECONDS)
        print(f"wake-ups in {IDLE_SECONDS} s in the tray: {wake_ups(psutil.Process(app.pid)) - before}")
        app.terminate()


def measure_dialog():
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from yologate.ui.dialog import RequestDialog
    from yologate.ui.theme import apply_theme

    app = QApplication([])
    apply_theme(app, "light")
    for count in (14, 14, 50_000):
        ask = request(deletion(count=count))
        start = time.process_time()
        dialog = RequestDialog(ask)
        dialog.present()
        QTest.qWaitForWindowActive(dialog)
        print(f"dialog for {count:,} files: {(time.process_time() - start) * 1000:.0f} ms of CPU")
    app.shutdown()


if __name__ == "__main__":
    with Desktop() as desktop, tempfile.TemporaryDirectory() as home:
        os.environ.update(desktop.environment, HOME=home, YOLOGATE_HOME=f"{home}/yologate")
        os.mkdir(f"{home}/work")
        os.chdir(f"{home}/work")
        measure_app(desktop)
        measure_dialog()
