import pytest

from tests.support.browser import Site, Visit, need_browser
from yologate.features.browser.service import BrowserService
from yologate.runtime.thread import RuntimeThread


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    """One runtime, and so one browser, for all of these tests."""
    folder = tmp_path_factory.mktemp("browser")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        patch.setenv("YOLOGATE_HOME", str(folder / "yologate"))
        need_browser()
        runtime = RuntimeThread()
    runtime.core.services.service(BrowserService)
    yield runtime, folder
    runtime.close()


@pytest.fixture
def link(shared, home, monkeypatch):
    runtime, folder = shared
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("YOLOGATE_HOME", str(folder / "yologate"))
    return runtime


@pytest.fixture
def visit(link, model, workspace, monkeypatch):
    # These pages say when they are ready, so there is no need to wait for them to fall quiet.
    monkeypatch.setattr("yologate.features.browser.tabs.QUIET_SECONDS", 0.02)
    return Visit(link, model, workspace.root)


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def other():
    with Site() as server:
        yield server
