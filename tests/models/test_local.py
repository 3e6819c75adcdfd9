"""The real engine runs only if TEST_GGUF names a model file. It is then installed, if need be."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import psutil
import pytest

from tests.models.talk import ask
from yologate.models.discovery import open_model, set_up_model
from yologate.models.local import engine
from yologate.platform.folders import data_folder
from yologate.protocol.model import ContextOverflowError, Message, ModelError
from yologate.protocol.settings import ModelSettings


def engines(parent=None):
    children = psutil.Process(parent).children()
    # One that has ended has no command line.
    return [it for it in children if "engine_process" in " ".join(it.as_dict(["cmdline"], ad_value=[])["cmdline"])]


def test_set_up_installs_the_version_that_the_extra_names():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"]["local"] == [engine.REQUIREMENT]


async def test_names_that_cannot_be_opened(tmp_path):
    (tmp_path / "notes.gguf").write_text("words")
    for name, advice in [
        ("qwen3.5-4b", "has not been downloaded"),
        ("Llama", "Qwen3.5-4B, Qwen3.5-2B"),
        (str(tmp_path / "notes.gguf"), "not a GGUF"),
    ]:
        with pytest.raises(ModelError, match=advice):
            await open_model(ModelSettings("local", name))


async def test_the_engine_is_installed_into_the_data_folder_or_not_at_all(tmp_path, monkeypatch):
    wheel = tmp_path / "tiny-1-py3-none-any.whl"
    for name, value in [("UV_OFFLINE", "1"), ("PIP_NO_INDEX", "1")]:
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(engine, "_engine_folder", lambda: data_folder() / "engine" / "tiny")
    monkeypatch.setattr(engine, "REQUIREMENT", str(wheel))
    with pytest.raises(ModelError, match="could not be installed"):
        await engine.install_engine()
    assert not (data_folder() / "engine" / "tiny").exists()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    await engine.install_engine()
    assert (data_folder() / "engine" / "tiny" / "tiny.py").exists()


async def test_an_engine_that_cannot_load_the_file_is_reported(tmp_path):
    (tmp_path / "broken.gguf").write_bytes(b"GGUF and no more")
    with pytest.raises(ModelError, match=r"broken\.gguf could not be loaded.*engine\.log"):
        await engine.LlamaEngine.start(tmp_path / "broken.gguf", 512)
    assert engines() == []


@pytest.mark.skipif(not os.environ.get("TEST_GGUF"), reason="TEST_GGUF names no model file")
@pytest.mark.timeout(600)
async def test_the_real_engine(connect):
    path = os.environ["TEST_GGUF"]
    await set_up_model(ModelSettings("local", path, context_tokens=512), "", lambda *_: None)
    assert engines() == []
    model = await connect("local", name=path, context_tokens=512)
    [child] = engines()
    [listening] = [link.laddr for link in child.net_connections() if link.status == "LISTEN"]
    assert listening.ip == "127.0.0.1"
    with pytest.raises(ModelError, match="needs a key"):
        await ask(await connect(base_url=f"127.0.0.1:{listening.port}"))
    with pytest.raises(ContextOverflowError):
        await ask(model, Message("user", "many words " * 600))
    child.kill()
    with pytest.raises(ModelError):
        await ask(model)
    message = (await ask(model, Message("user", "Run the command ls"))).message
    assert message.text or message.calls
    await model.close()
    with pytest.raises(ModelError, match="was changed"):
        await ask(model)
    assert engines() == []

    code = f"""if True:
        import asyncio, pathlib, yologate.models.local.engine as engine
        async def main():
            running = await engine.Engine.start(pathlib.Path({path!r}), 512)
            print(running.url, flush=True)
            await asyncio.Event().wait()
        asyncio.run(main())"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        [orphan] = engines(parent.pid)
        parent.kill()
    orphan.wait(30)
