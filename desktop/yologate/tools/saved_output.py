"""Results that were too long to send. Each conversation can read its own, and nothing else of the data folder."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from yologate.platform.folders import data_folder, make_private

# Of one conversation. The oldest go first.
MAX_FILES = 50
MAX_BYTES = 30_000_000

_NAME = re.compile(r"output-(\d+)\.txt")


def saved_folder(conversation: str) -> Path:
    return data_folder() / "outputs" / hashlib.sha256(conversation.encode()).hexdigest()[:16]


def save_output(conversation: str, text: str) -> Path:
    folder = make_private(saved_folder(conversation))
    numbers = sorted(int(found[1]) for found in map(_NAME.fullmatch, os.listdir(folder)) if found)
    path = folder / f"output-{max(numbers, default=0) + 1}.txt"
    # A NUL would make it a binary file to the tools that read it.
    size = path.write_bytes(text.replace("\0", "␀").encode(errors="backslashreplace")[:MAX_BYTES])
    for count, number in enumerate(reversed(numbers), 2):
        older = folder / f"output-{number}.txt"
        size += older.stat().st_size
        if count > MAX_FILES or size > MAX_BYTES:
            older.unlink()
    return path


def forget_outputs(conversation: str) -> None:
    shutil.rmtree(saved_folder(conversation), ignore_errors=True)
