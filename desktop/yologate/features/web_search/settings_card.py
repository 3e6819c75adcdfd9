"""The search provider, and the browser with the sites that it is signed in to."""

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from yologate.features.web_search.commands import (
    BrowserSignIn,
    BrowserSignOut,
    BrowserState,
    GetBrowser,
    TrySearch,
    UseSearch,
)
from yologate.frontends.qt.widgets.basic import SPRING, Banner, Button, across, card, down, label, lay, named, tell
from yologate.frontends.qt.widgets.fields import ChoiceField, form
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.protocol.commands import GetSettings, SaveSettings
from yologate.protocol.settings import SearchSettings, Settings
from yologate.text.formatting import one_line
from yologate.text.translation import tr, tr_count

_PROVIDERS = {
    "SearXNG": SearchSettings("searxng"),
    "Brave Search": SearchSettings("brave"),
    "Tavily": SearchSettings("tavily"),
}


class _Search(QWidget):
    def __init__(self, session: WindowState) -> None:
        super().__init__()
        self._questions = OpenRequests(self, session.bridge)
        self._saved: SearchSettings | None = None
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
            self._questions.ask(GetSettings(), lambda settings: self._draw(settings.search))

    def _draw(self, saved: SearchSettings | None) -> None:
        self._saved = saved
        self._provider.choose(saved and SearchSettings(saved.provider))
        self._draw_fields()

    def _chosen(self) -> SearchSettings | None:
        """With what else the settings file says of this provider."""
        if not isinstance(chosen := self._provider.value(), SearchSettings):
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

    def _wanted(self) -> SearchSettings | None:
        chosen = self._chosen()
        return chosen and replace(chosen, base_url=self._address.text().strip())

    def _begin(self, note: str) -> None:
        self._questions.forget()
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
            self._questions.ask(TrySearch(wanted, self._key.text()), found, self._failed)

    def _use(self) -> None:
        def saved(_: None) -> None:
            self._draw(wanted)
            tell(self._note, tr("Saved."))

        wanted = self._wanted()
        self._begin(tr("Checking…"))
        self._questions.ask(UseSearch(wanted, self._key.text()), saved, self._failed)


class _Browser(QWidget):
    def __init__(self, session: WindowState) -> None:
        super().__init__()
        self._questions = OpenRequests(self, session.bridge)
        self._program = named(QLineEdit(), tr("Chromium or Chrome"))
        self._site = named(QLineEdit(placeholderText="example.com/login"), tr("Site"))
        self._sign_in_button = Button(tr("Sign in…"), self._sign_in)
        self._sign_out_button = Button(tr("Sign out of all sites"), self._sign_out)
        self._sites, self._problem = label(), Banner("danger")
        about = tr(
            "It has a profile of its own, apart from yours. The assistant can read whatever you sign in to here, "
            "and asks before it sends anything."
        )
        fields = form(self._program, (self._site, across(self._site, self._sign_in_button)))
        signed_in = across(self._sites, self._sign_out_button)
        signed_in.setStretch(0, 1)
        title = label(tr("Browser"), "title")
        lay(self, down(card(title, fields, label(about, "small", "muted"), self._problem, signed_in)))
        self._program.editingFinished.connect(lambda: self._questions.ask(GetSettings(), self._save_program))
        self._site.returnPressed.connect(self._sign_in_button.click)

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._questions.ask(GetSettings(), lambda settings: self._program.setText(settings.browser))
            self._load()

    def _load(self, _: None = None) -> None:
        self._questions.ask(GetBrowser(), self._draw)

    def _draw(self, state: BrowserState) -> None:
        self._program.setPlaceholderText(one_line(state.program))
        self._problem.say(state.problem)
        sites = one_line(", ".join(state.sites), 600)
        self._sites.setText(
            tr("Cookies are kept for: {sites}", sites=sites) if sites else tr("Not signed in anywhere.")
        )

    def _save_program(self, stored: Settings) -> None:
        if (program := self._program.text().strip()) != stored.browser:
            self._questions.ask(SaveSettings(replace(stored, browser=program)), self._load, self._problem.say)

    def _sign_in(self) -> None:
        def ended(cause: str | None) -> None:
            def draw(state: BrowserState) -> None:
                self._draw(replace(state, problem=cause or state.problem))

            self._sign_in_button.setEnabled(True)
            self._sign_out_button.setEnabled(True)
            self._questions.ask(GetBrowser(), draw)

        if not (site := self._site.text().strip()):
            self._problem.say(tr("Give the address of the site to sign in to."))
            self._site.setFocus()
            return
        self._problem.say("")
        self._sign_in_button.setEnabled(False)
        self._sign_out_button.setEnabled(False)
        self._sites.setText(tr("Sign in in the window that opens, then close it."))
        self._questions.ask(BrowserSignIn(site), ended, ended)

    def _sign_out(self) -> None:
        self._questions.ask(BrowserSignOut(), self._load, self._problem.say)


class WebCard(QWidget):
    def __init__(self, session: WindowState) -> None:
        super().__init__()
        lay(self, down(_Search(session), _Browser(session), gap=14))
