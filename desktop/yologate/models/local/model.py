"""The model that Yologate downloads and runs itself."""

import asyncio
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from yologate.models.errors import closed
from yologate.models.local.download import OnProgress, download
from yologate.models.local.engine import LlamaEngine, engine_installed, install_engine
from yologate.models.remote_model import open_remote
from yologate.platform.folders import data_folder, make_private
from yologate.protocol.model import Completion, Model, ModelError, Prompt, ReplyListener
from yologate.protocol.records import LocalModel
from yologate.protocol.settings import ModelSettings
from yologate.text.translation import tr

_CONTEXT_TOKENS = 16_384


class Weights(Struct, frozen=True):
    name: str
    repository: str
    revision: str
    file: str
    size: int
    sha256: str
    licence: str
    # What the computer should have in all.
    memory: int

    @property
    def path(self) -> Path:
        return data_folder() / "models" / self.file


# The best first.
OFFERED = [
    Weights(
        name="Qwen3.5-4B",
        repository="unsloth/Qwen3.5-4B-GGUF",
        revision="e87f176479d0855a907a41277aca2f8ee7a09523",
        file="Qwen3.5-4B-Q4_K_M.gguf",
        size=2_740_937_888,
        sha256="00fe7986ff5f6b463e62455821146049db6f9313603938a70800d1fb69ef11a4",
        licence="Apache-2.0",
        memory=7_500_000_000,
    ),
    Weights(
        name="Qwen3.5-2B",
        repository="unsloth/Qwen3.5-2B-GGUF",
        revision="f6d5376be1edb4d416d56da11e5397a961aca8ae",
        file="Qwen3.5-2B-Q4_K_M.gguf",
        size=1_280_835_840,
        sha256="aaf42c8b7c3cab2bf3d69c355048d4a0ee9973d48f16c731c0520ee914699223",
        licence="Apache-2.0",
        memory=0,
    ),
]


def local_models() -> list[LocalModel]:
    import psutil

    best = next(weights for weights in OFFERED if weights.memory <= psutil.virtual_memory().total)
    return [
        LocalModel(weights.name, weights.size, weights.licence, weights.path.is_file(), weights is best)
        for weights in OFFERED
    ]


def _offered(name: str) -> Weights | None:
    return next((weights for weights in OFFERED if weights.name.lower() == name.strip().lower()), None)


def _gguf_file(name: str) -> Path:
    if weights := _offered(name):
        if not weights.path.is_file():
            raise ModelError(tr("{name} has not been downloaded. Set it up in the settings.", name=weights.name))
        return weights.path
    path = Path(os.path.abspath(os.path.expanduser(name)))
    try:
        with path.open("rb") as file:
            is_gguf = file.read(4) == b"GGUF"
    except (OSError, ValueError):
        names = ", ".join(weights.name for weights in OFFERED)
        raise ModelError(
            tr("“{name}” is neither a file that can be read nor one of these models: {names}.", name=name, names=names)
        ) from None
    if not is_gguf:
        raise ModelError(tr("{path} is not a GGUF model file.", path=path))
    return path


async def install_local(name: str, on_progress: OnProgress) -> None:
    """The engine first: it is small, and without it gigabytes would be downloaded in vain."""
    if (weights := _offered(name)) is None:
        _gguf_file(name)
    if not engine_installed():
        on_progress(tr("Installing the engine"), 0, 0)
        await install_engine()
    if weights and not weights.path.is_file():
        make_private(make_private(data_folder()) / "models")
        hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        url = f"{hub}/{weights.repository}/resolve/{weights.revision}/{weights.file}"
        await download(url, weights.path, weights.size, weights.sha256, on_progress)


class EngineModel:
    """Starts the engine again if it has ended, as when the system ran out of memory."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._running: tuple[LlamaEngine, Model] | None = None
        self._starting = asyncio.Lock()
        self._closed = False
        self.context_tokens = settings.context_tokens or _CONTEXT_TOKENS

    @property
    def is_driven_by_schema(self) -> bool:
        return self._running is not None and self._running[1].is_driven_by_schema

    async def start(self) -> Model:
        async with self._starting:
            if self._closed:
                raise closed()
            if self._running and self._running[0].process.returncode is None:
                return self._running[1]
            await self._stop()
            path = _gguf_file(self._settings.name)
            if not engine_installed():
                raise ModelError(tr("The engine for local models is not installed. Set the model up in the settings."))
            engine = await LlamaEngine.start(path, self.context_tokens)
            served = msgspec.structs.replace(
                self._settings, provider="openai", name=path.stem, base_url=f"{engine.url}/v1", context_tokens=0
            )
            try:
                model = await open_remote(served, engine.key)
            except BaseException:
                await engine.stop()
                raise
            self._running = engine, model
            # The engine gives no more than the model was trained for.
            self.context_tokens = min(self.context_tokens, model.context_tokens)
            return model

    async def complete(self, prompt: Prompt, listener: ReplyListener) -> Completion:
        return await (await self.start()).complete(prompt, listener)

    async def close(self) -> None:
        self._closed = True
        async with self._starting:
            await self._stop()

    async def _stop(self) -> None:
        if self._running:
            (engine, model), self._running = self._running, None
            await engine.stop()
            await model.close()
