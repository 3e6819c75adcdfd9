"""The settings card for the search provider."""

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from yologate.features.web_search.commands import TrySearch, UseSearch
from yologate.features.web_search.settings import SearchProvider, SearchSettings
from yologate.frontends.qt.widgets.basic import Banner, Button, label, named, tell
from yologate.frontends.qt.widgets.fields import ChoiceField, form
from yologate.frontends.qt.widgets.layout import SPRING, across, card, down, lay
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.protocol.commands import GetSettings
from yologate.text.translation import tr, tr_count

_PROVIDERS = {
    "SearXNG": SearchProvider("searxng"),
    "Brave Search": SearchProvider("brave"),
    "Tavily": SearchProvider("tavily"),
}


class SearchCard(QWidget):
    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._requests = OpenRequests(self, state.bridge)
        self._saved: SearchProvider | None = None
        self._provider = ChoiceField(tr("Search provider"), {tr("No search"): None, **_PROVIDERS})
        self._address = named(QLineEdit(placeholderText="http://localhost:8888"), tr("Address"))
        self._key = named(QLineEdit(echoMode=QLineEdit.EchoMode.Password), tr("Key"))
        self._fields = form(self._provider, self._address, self._key)
        self._note, self._problem = label(tone="safe"), Banner("danger")
        self._test, use = Button(tr("Test"), self._try), Button(tr("Save"), self._use, "primary")
        about = label(tr("A query goes only to this provider, and never if it holds a known secret."), "small", "muted")
        buttons = across(SPRING, self._test, use)
        lay(self, down(card(label(tr("Web search"), "title"), self._fields, about, self._problem, self._note, buttons)))
        self._provider.activated.connect(self._draw_fields)
        self._address.returnPressed.connect(self._use)
        self._key.returnPressed.connect(self._use)
        self._draw_fields()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._requests.ask(GetSettings(), lambda settings: self._draw(settings.of(SearchSettings).search))

    def _draw(self, saved: SearchProvider | None) -> None:
        self._saved = saved
        self._provider.choose(saved and SearchProvider(saved.provider))
        self._draw_fields()

    def _chosen(self) -> SearchProvider | None:
        """With what else the settings file says of this provider."""
        if not isinstance(chosen := self._provider.value(), SearchProvider):
            return None
        return self._saved if self._saved and self._saved.provider == chosen.provider else chosen

    def _draw_fields(self) -> None:
        chosen = self._chosen()
        self._begin("")
        self._fields.setRowVisible(self._address, chosen is not None and chosen.provider == "searxng")
        self._fields.setRowVisible(self._key, chosen is not None and chosen.provider != "searxng")
        self._address.setText(chosen.base_url if chosen else "")
        # One provider's key must never be sent to the next.
        self._key.clear()
        self._key.setPlaceholderText(tr("Empty keeps the stored key") if chosen == self._saved else "")
        self._test.setEnabled(chosen is not None)

    def _wanted(self) -> SearchProvider | None:
        chosen = self._chosen()
        return chosen and replace(chosen, base_url=self._address.text().strip())

    def _begin(self, note: str) -> None:
        self._requests.forget()
        self._problem.say("")
        tell(self._note, note)

    def _failed(self, cause: str) -> None:
        tell(self._note, "")
        self._problem.say(cause)

    def _try(self) -> None:
        def found(count: int) -> None:
            tell(self._note, tr_count(count, "It answers, with {count} result.", "It answers, with {count} results."))

        if wanted := self._wanted():
            self._begin(tr("Checking…"))
            self._requests.ask(TrySearch(wanted, self._key.text()), found, self._failed)

    def _use(self) -> None:
        def saved(_: None) -> None:
            self._draw(wanted)
            tell(self._note, tr("Saved."))

        wanted = self._wanted()
        self._begin(tr("Checking…"))
        self._requests.ask(UseSearch(wanted, self._key.text()), saved, self._failed)
