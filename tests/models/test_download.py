import asyncio
import hashlib
import re

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from yologate.models.local.download import download
from yologate.protocol.model import ModelError

CONTENT = bytes(range(256)) * 400
SIZE = len(CONTENT)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
async def hub(tmp_path):
    """Redirects to a file that takes ranges, as Hugging Face does."""
    (tmp_path / "served").write_bytes(CONTENT)
    ranges = []

    async def answer(request):
        match request.path:
            case "/model":
                raise web.HTTPFound("/file")
            case "/file":
                ranges.append(request.headers.get("Range"))
                return web.FileResponse(tmp_path / "served")
            case "/whole":
                return web.Response(body=CONTENT)
            case "/cut":
                response = web.StreamResponse(headers={"Content-Length": str(len(CONTENT))})
                await response.prepare(request)
                await response.write(CONTENT[:1000])
                request.transport.close()
                return response
        raise web.HTTPForbidden

    app = web.Application()
    app.router.add_get("/{name}", answer)
    async with Server(app) as server:

        async def fetch(path, size=SIZE, on_progress=lambda *_: None):
            await download(str(server.make_url(path)), tmp_path / "model.gguf", size, SHA256, on_progress)

        fetch.ranges = ranges
        yield fetch


@pytest.mark.parametrize(("path", "ranges"), [("/model", ["bytes=1000-"]), ("/whole", [])])
async def test_a_cut_download_goes_on(hub, tmp_path, path, ranges):
    with pytest.raises(ModelError, match="goes on where it stopped"):
        await hub("/cut")
    assert not (tmp_path / "model.gguf").exists()
    progress = []
    await hub(path, on_progress=lambda *told: progress.append(told))
    assert (tmp_path / "model.gguf").read_bytes() == CONTENT and hub.ranges == ranges
    assert progress[0] == ("Downloading the model", 1000, len(CONTENT)) and progress[-1][1] == len(CONTENT)


async def test_a_cancelled_download_is_not_fetched_twice(hub, tmp_path):
    task = asyncio.create_task(hub("/model", on_progress=lambda _, done, total: done == total and task.cancel()))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not (tmp_path / "model.gguf").exists()
    await hub("/model")
    assert hub.ranges == [None]


async def test_a_damaged_download_is_thrown_away(hub, tmp_path):
    (tmp_path / "model.gguf.part").write_bytes(b"wrong start")
    with pytest.raises(ModelError, match="damaged"):
        await hub("/model")
    assert not list(tmp_path.glob("model.gguf*"))


async def test_refusals(hub):
    with pytest.raises(ModelError, match=re.escape("refused the download (403)")):
        await hub("/gone")
    with pytest.raises(ModelError, match="Make room"):
        await hub("/model", size=10**18)
    assert hub.ranges == []
