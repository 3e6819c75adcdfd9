"""The settings card for the browser, with the sites that it is signed in to."""

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from yologate.features.browser.commands import BrowserSignIn, BrowserSignOut, BrowserState, GetBrowser
from yologate.features.browser.settings import BrowserSettings
from yologate.frontends.qt.widgets.basic import Banner, Button, label, named
from yologate.frontends.qt.widgets.fields import form
from yologate.frontends.qt.widgets.layout import across, card, down, lay
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.protocol.commands import GetSettings, SaveSettings
from yologate.protocol.settings import Settings
from yologate.text.formatting import one_line
from yologate.text.translation import tr


class BrowserCard(QWidget):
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
            self._questions.ask(GetSettings(), lambda it: self._program.setText(it.of(BrowserSettings).browser))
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
        if (program := self._program.text().strip()) != stored.of(BrowserSettings).browser:
            self._questions.ask(SaveSettings(stored.including(BrowserSettings(program))), self._load, self._problem.say)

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
