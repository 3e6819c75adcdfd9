import shutil
from pathlib import Path

import pytest

from tests.support.model_server import calls
from yologate.features.documents.jobs import ReadJob
from yologate.features.documents.worker import answer
from yologate.protocol.events import Result

# Saved by LibreOffice 7.4, but for statement.pdf (Chromium), form.pdf and locked.pdf (ReportLab) and locked.xlsx
# (msoffcrypto-tool).
SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def sample():
    return lambda name: (SAMPLES / name).read_bytes()


@pytest.fixture
def read(sample):
    """As the child process does it, without the wait for one."""
    return lambda name, data=None, room=24_000, **more: answer(
        ReadJob(name, sample(name) if data is None else data, room, **more)
    )


@pytest.fixture
def use(chat, model):
    """Calls a tool in yolo, with the samples in the workspace. Gives the question, or else the result."""
    shutil.copytree(SAMPLES, chat.root, dirs_exist_ok=True)
    chat.say("/yolo")

    def use(tool, **arguments):
        model.script(calls((tool, arguments)))
        return chat.say("go") or chat.of(Result)[-1]

    return use
