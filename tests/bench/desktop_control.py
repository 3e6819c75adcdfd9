"""What a desktop tool's call costs, through the door. `python -m tests.bench.desktop_control`"""

import os
import tempfile
import time
from pathlib import Path

from tests.support.chat import Chat
from tests.support.desktop import Desktop
from tests.support.model_server import ScriptedModel, calls
from tests.support.operating import Assistant, Mailer, step
from yologate.config.settings_file import save_settings
from yologate.features.desktop.settings import DesktopSettings
from yologate.protocol.settings import Settings
from yologate.runtime.thread import RuntimeThread

REPEATS = 5
STEPS = {
    "read the window": step("read", "Mailer"),
    "screenshot": step("screenshot", "Mailer"),
    "type into a field": step("type", "Mailer", control="To", text="안녕하세요"),
}


def measure(assistant, call):
    ask = assistant.begin(step("focus", "Mailer"), calls(*[call] * REPEATS))
    wall, cpu = time.perf_counter(), time.process_time()
    assistant.allow(ask)
    assert assistant.chat.statuses == ["ok"] * (REPEATS + 1), assistant.outputs
    return (time.perf_counter() - wall) / REPEATS, (time.process_time() - cpu) / REPEATS


def main():
    with tempfile.TemporaryDirectory() as folder, Desktop() as desktop, ScriptedModel() as model:
        desktop.start_accessibility()
        os.environ.update(desktop.environment, YOLOGATE_BASE_URL=model.url, YOLOGATE_MODEL="scripted")
        os.environ.update(HOME=folder, YOLOGATE_HOME=f"{folder}/yologate")
        (work := Path(folder, "work")).mkdir()
        save_settings(Settings().including(DesktopSettings(True)))
        mailer, link = Mailer(desktop), RuntimeThread()
        try:
            for added, controls in ((80, 100), (900, 1000)):
                mailer.state(rows=[added])
                assistant = Assistant(Chat(link, work, f"with {controls}"), model)
                for name, call in STEPS.items():
                    wall, cpu = measure(assistant, call)
                    print(f"{name:20} {controls:5} controls {wall * 1000:8.0f} ms {cpu * 1000:8.0f} ms CPU")
        finally:
            link.close()


if __name__ == "__main__":
    main()
