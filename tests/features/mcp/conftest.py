import pytest

from tests.support.mcp_server import over_http
from tests.support.mcp_setup import Notes, configure


@pytest.fixture
def notes(home):
    return Notes(home / ".notes")


@pytest.fixture
def served(notes):
    with over_http(notes.file) as url:
        configure(notes={"url": url})
        yield url
