"""The ways to a model: a server that is running here, a provider's key, a download, or an agent's own sign-in."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from yologate.frontends.qt.widgets.basic import (
    SPRING,
    Banner,
    Button,
    ElidedLabel,
    Indicator,
    across,
    down,
    frame,
    label,
    lay,
    named,
)
from yologate.frontends.qt.widgets.fields import ChoiceField
from yologate.frontends.qt.window.settings.provider_form import ProviderForm
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.wording import use_words
from yologate.protocol import commands, events
from yologate.protocol.feature import agent_titles
from yologate.protocol.records import ModelChoices
from yologate.protocol.settings import ModelSettings
from yologate.text.formatting import one_line, size_text
from yologate.text.translation import tr

# A bar counts in 32 bits, which a model's bytes outgrow.
_BAR_STEPS = 1000


class ModelPicker(QWidget):
    def __init__(self, session: WindowState, as_default: bool = True) -> None:
        super().__init__()
        self._session, self._as_default = session, as_default
        self._questions = OpenRequests(self, session.bridge)
        self._choices: ModelChoices | None = None
        self._has_chosen = False
        names = (tr("Running here"), tr("With a key"), tr("Download"))
        self._tabs = [Indicator(name, partial(self._choose, i), "segment", "") for i, name in enumerate(names)]
        tabs = frame(across(*self._tabs, gap=0), "switch", x=2, y=2)
        self._provider = ProviderForm(session, as_default)
        self._ways = [self._server_way(), self._provider, self._local_way()]
        self._inputs = frame(down(tabs, *self._ways, self._agent_way(), gap=14))
        self._stage = ElidedLabel(tone="muted")
        self._bar = named(QProgressBar(textVisible=False), tr("Progress"))
        self._cancel = Button(tr("Cancel"), lambda: session.bridge.send(commands.CancelSetUp()))
        self._progress = frame(across(down(self._stage, self._bar, gap=4), self._cancel, gap=12))
        self._problem = Banner("danger")
        lay(self, down(self._inputs, self._progress, self._problem, gap=12))
        self._provider.problem.connect(self._problem.say)
        session.set_up.connect(self._problem.say)
        session.model_changed.connect(self._draw_progress)
        session.bridge.happened.connect(self._hear)
        self._show_way(0)
        self._draw_progress()

    def _server_way(self) -> QWidget:
        self._found = label(tone="muted")
        self._served = ChoiceField(tr("Model"), {})
        self._use_served = Button(use_words(self._as_default), partial(self._use, self._served), "primary")
        buttons = across(Button(tr("Look again"), self._find), SPRING, self._use_served)
        return frame(down(self._found, self._served, buttons, gap=10))

    def _local_way(self) -> QWidget:
        self._local = ChoiceField(tr("Model"), {})
        self._local.activated.connect(self._describe_local)
        self._terms = label(kind="small", tone="muted")
        self._use_local = Button(self._download_words(), partial(self._use, self._local), "primary")
        self._use_local.setEnabled(False)
        about = label(tr("No account is needed, and your conversations stay on this computer."), tone="muted")
        return frame(down(about, self._local, self._terms, across(SPRING, self._use_local), gap=10))

    def _download_words(self) -> str:
        return tr("Download and use") if self._as_default else tr("Download and add")

    def _agent_way(self) -> QWidget:
        """One that is not installed is offered too: the runtime's refusal says how to get it."""
        self._agents_note = label(kind="small", tone="muted")
        buttons = (
            Button(tr("Use my {agent} sign-in", agent=title), partial(self._add, commands.UseAgent(agent)))
            for agent, title in agent_titles().items()
        )
        layout = down(self._agents_note, *buttons, gap=6)
        made = frame(layout, "section")
        layout.setContentsMargins(0, 12, 0, 0)
        return made

    def _describe_agents(self, found: list[str]) -> None:
        titles = ", ".join(title for agent, title in agent_titles().items() if agent in found)
        offer = tr("Or make your coding agent the default. It needs no key.")
        if titles:
            state = tr("Found on this computer: {servers}.", servers=titles)
        else:
            state = tr("Neither is ready on this computer: choose one to see how to get it.")
        self._agents_note.setText(f"{offer} {state}")

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._find()

    def _choose(self, way: int) -> None:
        self._has_chosen = True
        self._problem.say("")
        self._show_way(way)

    def _show_way(self, way: int) -> None:
        for index, (tab, widget) in enumerate(zip(self._tabs, self._ways, strict=True)):
            tab.setChecked(index == way)
            widget.setVisible(index == way)

    def _find(self) -> None:
        self._found.setText(tr("Looking for Ollama, LM Studio and llama.cpp…"))
        self._served.hide()
        self._use_served.hide()
        self._questions.forget()
        self._questions.ask(commands.FindModels(), self._take, self._problem.say)

    def _take(self, choices: ModelChoices) -> None:
        self._choices = choices
        served = {
            f"{name} · {server.name}": ModelSettings("openai", name, server.base_url)
            for server in choices.servers
            for name in server.models
        }
        self._served.offer(served)
        self._served.choose(self._session.model)
        self._served.setVisible(bool(served))
        self._use_served.setVisible(bool(served))
        servers = ", ".join(server.name for server in choices.servers)
        if served:
            self._found.setText(tr("Found on this computer: {servers}.", servers=servers))
        elif servers:
            self._found.setText(tr("{servers} is running, but has no model yet.", servers=servers))
        else:
            self._found.setText(tr("No Ollama, LM Studio or llama.cpp is running on this computer."))
        choices.local.sort(key=lambda model: not model.recommended)
        self._local.offer(
            {
                tr("{name} (recommended)", name=it.name) if it.recommended else it.name: ModelSettings("local", it.name)
                for it in choices.local
            }
        )
        self._local.choose(self._session.model)
        self._describe_local()
        self._describe_agents(choices.agents)
        self._provider.show_keyring_problem(choices.keyring_problem)
        if not self._has_chosen:
            self._has_chosen = True
            now = self._session.model
            if now and now not in served.values():
                self._show_way(2 if now.provider == "local" else 1)
            elif not served:
                self._show_way(2 if choices.keyring_problem else 1)

    def _describe_local(self) -> None:
        if not self._choices or not self._choices.local:
            return
        model = self._choices.local[self._local.currentIndex()]
        size, licence = size_text(model.size), one_line(model.licence)
        if model.installed:
            self._terms.setText(tr("Already downloaded ({size}). Licence: {licence}.", size=size, licence=licence))
        else:
            self._terms.setText(tr("A download of {size}. Licence: {licence}.", size=size, licence=licence))
        self._use_local.say(use_words(self._as_default) if model.installed else self._download_words())
        self._use_local.setEnabled(True)

    def _use(self, choice: ChoiceField) -> None:
        if isinstance(model := choice.value(), ModelSettings):
            self._add(commands.UseModel(model, as_default=self._as_default))

    def _add(self, command: commands.UseModel | commands.UseAgent) -> None:
        self._problem.say("")
        self._session.add_model(command)

    def _draw_progress(self) -> None:
        is_busy = self._session.is_setting_up
        if is_busy and self._progress.isHidden():
            self._stage.say(tr("Trying the model"))
            self._bar.setRange(0, 0)
        if not is_busy and self._progress.hasFocus():
            # Or Qt would hand it to whatever follows the picker.
            self.setFocus()
        self._progress.setVisible(is_busy)
        if is_busy and self.isVisible():
            # Not Cancel, which the Enter that started this could go on to press.
            self._progress.setFocus()
        self._inputs.setEnabled(not is_busy)
        if not is_busy:
            # A bar with no total keeps a timer running.
            self._bar.setRange(0, _BAR_STEPS)

    def _hear(self, event: events.Event) -> None:
        if not isinstance(event, events.Progress) or not self._session.is_setting_up:
            return
        self._bar.setRange(0, _BAR_STEPS if event.total else 0)
        if event.total:
            self._bar.setValue(_BAR_STEPS * event.done // event.total)
            done, total = size_text(event.done), size_text(event.total)
            self._stage.say(tr("{stage}: {done} of {total}", stage=event.stage, done=done, total=total))
        else:
            self._stage.say(event.stage)
