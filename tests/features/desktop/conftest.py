import pytest

from tests.support.desktop import Desktop, require_programs
from tests.support.operating import Assistant, Mailer
from yologate.config.settings_file import save_settings
from yologate.features.desktop.settings import DesktopSettings
from yologate.protocol.commands import SetMode
from yologate.protocol.settings import Settings


@pytest.fixture(scope="session")
def operated_desktop():
    require_programs({name: name for name in ("zenity", "mousepad", "xterm")})
    with Desktop() as desktop:
        desktop.start_accessibility()
        yield desktop


@pytest.fixture
def desktop(operated_desktop, home, monkeypatch):
    monkeypatch.delenv("AT_SPI_BUS_ADDRESS", raising=False)
    for name, value in operated_desktop.environment.items():
        monkeypatch.setenv(name, value)
    return operated_desktop


@pytest.fixture(scope="session")
def running_mailer(operated_desktop):
    return Mailer(operated_desktop)


@pytest.fixture
def mailer(running_mailer):
    running_mailer.state(reset=[])
    return running_mailer


@pytest.fixture
def assistant(desktop, chat, model):
    """In yolo, which must make no difference."""
    save_settings(Settings().including(DesktopSettings(True)))
    chat.send(SetMode(chat.id, True))
    return Assistant(chat, model)
