"""The engine behind the local model: llama.cpp, as the xllamacpp package, in a child process."""

import asyncio
import contextlib
import importlib.util
import json
import os
import secrets
import shutil
import sys
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from dataclasses import dataclass
from pathlib import Path

from yologate.platform.folders import data_folder, make_private
from yologate.platform.own_executable import helper_command
from yologate.platform.processes import child_environment, kill_tree
from yologate.protocol.model import ModelError
from yologate.text.formatting import one_line
from yologate.text.translation import tr

# The same as the extra `local` in pyproject.toml.
REQUIREMENT = "xllamacpp==2026.10.11549"


def _engine_folder() -> Path:
    return data_folder() / "engine" / REQUIREMENT.replace("==", "-")


def engine_installed() -> bool:
    return _engine_folder().is_dir() or importlib.util.find_spec("xllamacpp") is not None


def _installer() -> list[str]:
    # A desktop launcher's PATH may lack the folder where uv puts itself.
    if uv := shutil.which("uv") or shutil.which("uv", path=Path.home() / ".local" / "bin"):
        return [uv, "pip", "install", "--python", sys.executable]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-P", "-m", "pip", "install"]
    raise ModelError(tr("The engine cannot be installed without uv or pip. Install Yologate again as yologate[local]."))


async def _end(process: Process) -> None:
    if process.returncode is None:
        kill_tree(process.pid)
    await process.communicate()


async def install_engine() -> None:
    parent = make_private(make_private(data_folder()) / "engine")
    draft = parent / "draft"
    await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
    process = await asyncio.create_subprocess_exec(
        *_installer(),
        *("--quiet", "--no-deps", "--only-binary", ":all:", "--target", str(draft), REQUIREMENT),
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=STDOUT,
        cwd=parent,
        env=child_environment(os.environ),
        start_new_session=True,
    )
    try:
        output, _ = await process.communicate()
    finally:
        await _end(process)
    if process.returncode:
        cause = one_line(output.decode(errors="replace").strip()[-400:])
        raise ModelError(
            tr("The engine could not be installed. Check the network, then try again. {cause}", cause=cause)
        )
    draft.replace(_engine_folder())


@dataclass
class LlamaEngine:
    process: Process
    url: str
    key: str

    @classmethod
    async def start(cls, path: Path, context_tokens: int) -> "LlamaEngine":
        log, key = make_private(data_folder()) / "engine.log", secrets.token_urlsafe(32)
        with log.open("wb") as errors:
            process = await asyncio.create_subprocess_exec(
                *helper_command("yologate.models.local.engine_process"),
                stdin=PIPE,
                stdout=PIPE,
                stderr=errors,
                cwd=data_folder(),
                env=child_environment(os.environ),
                start_new_session=True,
            )
        assert process.stdin and process.stdout
        # Through the pipe, since other processes can read a command line.
        order = {"engine": str(_engine_folder()), "path": str(path), "context_tokens": context_tokens, "key": key}
        url = ""
        try:
            with contextlib.suppress(ConnectionError):
                process.stdin.write(f"{json.dumps(order)}\n".encode())
                url = (await process.stdout.readline()).decode().strip()
        finally:
            if not url:
                await cls(process, url, key).stop()
        if not url:
            raise ModelError(
                tr(
                    "{name} could not be loaded: it may be damaged, or too large for this computer's memory. "
                    "The details are in {log}.",
                    name=path.name,
                    log=log,
                )
            )
        return cls(process, url, key)

    async def stop(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        await _end(self.process)
