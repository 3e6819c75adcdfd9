import pytest
from PySide6.QtWidgets import QComboBox, QLineEdit

from tests.support.browser import Site
from yologate.config.settings_file import load_settings
from yologate.features.browser.settings_card import BrowserCard
from yologate.features.web_search.settings import SearchProvider, SearchSettings
from yologate.features.web_search.settings_card import SearchCard
from yologate.frontends.qt.widgets.layout import down, frame
from yologate.frontends.qt.window.state import WindowState


@pytest.fixture
def user(newcomer):
    state = WindowState(newcomer.bridge, newcomer.window)
    card = frame(down(SearchCard(state), BrowserCard(state)))
    window, newcomer.window = newcomer.window, card
    card.show()
    newcomer.sees("Not signed in anywhere.")
    yield newcomer
    card.close()
    card.setParent(window)
    newcomer.window = window


def choose(user, name):
    provider = user.named("Search provider", QComboBox)
    provider.setCurrentText(name)
    provider.activated.emit(provider.currentIndex())


def test_a_provider_is_tested_and_saved_only_if_it_answers(user):
    with Site() as site:
        choose(user, "SearXNG")
        user.named("Address", QLineEdit).setText(site.url)
        site.pages["/search"] = 403, b""
        user.click("Save")
        user.sees("search.formats")
        site.pages["/search"] = '{"results": [{"url": "https://example.org/"}]}'
        user.click("Test")
        user.sees("with 1 result.")
        assert load_settings().of(SearchSettings).search is None
        user.click("Save")
        user.sees("Saved.")
    assert load_settings().of(SearchSettings).search == SearchProvider("searxng", site.url)


def test_a_key_is_not_carried_to_the_next_provider(user):
    choose(user, "Brave Search")
    user.named("Key", QLineEdit).setText("brave-key")
    choose(user, "Tavily")
    assert user.named("Key", QLineEdit).text() == ""


def test_a_wrong_browser_is_named_and_signing_in_says_why_it_failed(user, tmp_path):
    program = user.named("Chromium or Chrome", QLineEdit)
    program.setText(str(tmp_path / "none"))
    program.editingFinished.emit()
    user.sees("is not a program")
    user.named("Site", QLineEdit).setText("file:///etc")
    user.click("Sign in")
    user.sees("is not an http or https address")
