"""Asks an agent's own program what it makes of its settings."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from yologate.platform.processes import kill_tree

T = TypeVar("T")

ASKING_SECONDS = 15


def ask_program(
    words: Sequence[str],
    environment: Mapping[str, str],
    folder: Path,
    lines: Sequence[object],
    read: Callable[[Any], T],
) -> T | None:
    """What `read` makes of the first line of JSON that has its keys. None where the program cannot be asked."""
    if not (program := shutil.which(words[0], path=environment.get("PATH"))):
        return None
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        contextlib.suppress(OSError),
        subprocess.Popen(
            [program, *words[1:]], env=environment, cwd=folder, start_new_session=True, **pipes
        ) as process,
    ):
        assert process.stdin and process.stdout
        timer = threading.Timer(ASKING_SECONDS, kill_tree, [process.pid])
        timer.start()
        try:
            os.write(process.stdin.fileno(), "".join(f"{json.dumps(it)}\n" for it in lines).encode())
            for line in process.stdout:
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    return read(json.loads(line))
        finally:
            timer.cancel()
            kill_tree(process.pid)
    return None
