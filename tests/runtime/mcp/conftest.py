import pytest

from tests.support.mcp_server import over_http
from tests.support.mcp_setup import Notes, configure
from yologate.runtime.mcp.part import McpServers


@pytest.fixture
def link(link):
    if not any(isinstance(part, McpServers) for part in link.services.parts):
        link.attach(McpServers(link.services))
    return link


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path / "notes")


@pytest.fixture
def served(notes):
    with over_http(notes.file) as url:
        configure(notes={"url": url})
        yield url
