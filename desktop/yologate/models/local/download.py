"""A large download that goes on where it stopped, and counts only once its hash is right."""

import asyncio
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from yologate.models.endpoint_address import parse_address
from yologate.models.http_client import open_client
from yologate.protocol.model import ModelError
from yologate.text.formatting import size_text
from yologate.text.translation import tr

# The stage in the user's words, the amount done, and the total or 0.
OnProgress = Callable[[str, int, int], None]

_PIECE = 4 << 20
_SPARE_BYTES = 200_000_000
_SILENCE_SECONDS = 60


async def download(url: str, target: Path, size: int, sha256: str, on_progress: OnProgress) -> None:
    part = target.with_name(f"{target.name}.part")
    try:
        part.touch()
        if (missing := size - part.stat().st_size) > 0:
            _check_space(target.parent, missing + _SPARE_BYTES)
            await _fetch(url, part, size, on_progress)
        if await _hash(part, size, on_progress) != sha256:
            part.unlink()
            raise ModelError(tr("The download was damaged, and has been thrown away. Try again."))
        part.replace(target)
    except OSError as error:
        raise ModelError(tr("The model cannot be saved in {path}: {cause}", path=target.parent, cause=error)) from error


def _check_space(folder: Path, needed: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise ModelError(
            tr(
                "The model needs {needed} in {path}, and only {free} is free. Make room, then try again.",
                needed=size_text(needed),
                path=folder,
                free=size_text(free),
            )
        )


async def _fetch(url: str, part: Path, size: int, on_progress: OnProgress) -> None:
    address, stage = parse_address(url), tr("Downloading the model")
    done = part.stat().st_size
    on_progress(stage, done, size)
    async with await open_client(address) as client:
        import httpx2

        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={done}-"} if done else {})
        try:
            async with client.stream(
                "GET", url, headers=headers, follow_redirects=True, timeout=_SILENCE_SECONDS
            ) as response:
                if not response.is_success:
                    raise ModelError(
                        tr(
                            "{host} refused the download ({status}). Try again later, or use a GGUF file.",
                            host=address.host,
                            status=response.status_code,
                        )
                    )
                if response.status_code != 206:
                    done = 0
                with part.open("ab" if done else "wb") as file:
                    async for chunk in response.aiter_bytes():
                        file.write(chunk)
                        before, done = done, done + len(chunk)
                        if done > size:
                            return
                        if done == size or done // _PIECE > before // _PIECE:
                            on_progress(stage, done, size)
        except httpx2.HTTPError as error:
            raise _stopped(address.host, str(error) or type(error).__name__) from error
    if done < size:
        raise _stopped(address.host, f"{size_text(done)} / {size_text(size)}")


def _stopped(host: str, cause: str) -> ModelError:
    return ModelError(
        tr(
            "The download from {host} stopped ({cause}). Check the network and try again: it goes on where it stopped.",
            host=host,
            cause=cause,
        )
    )


async def _hash(path: Path, size: int, on_progress: OnProgress) -> str:
    digest, stage = hashlib.sha256(), tr("Checking the download")
    with path.open("rb") as file:
        while piece := await asyncio.to_thread(file.read, 4 * _PIECE):
            await asyncio.to_thread(digest.update, piece)
            on_progress(stage, min(file.tell(), size), size)
    return digest.hexdigest()
