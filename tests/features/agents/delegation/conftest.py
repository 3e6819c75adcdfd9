import os

import pytest

from tests.support.agents import AgentModel, agent_environment
from yologate.frontends.control.server import ControlServer


@pytest.fixture
def link(link):
    """With the socket that the agents' hooks call."""
    server = ControlServer(link)
    yield link
    link.run(server.close(linger=False)).result(30)


@pytest.fixture
def brain(home, monkeypatch):
    """The agents' own model. They inherit this process's environment, so nothing else is left in it."""
    with AgentModel() as server:
        wanted = agent_environment(server, home)
        for name in [name for name in os.environ if not name.startswith(("YOLOGATE_", "PYTEST_", "DBUS_"))]:
            monkeypatch.delenv(name)
        for name, value in wanted.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a shell script in the adapter's place, on a PATH with nothing else."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def write(script, into=folder):
        (into / "codex-acp").write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (into / "codex-acp").chmod(0o755)

    return write
