"""Chooses a model: a local server, a provider's API key, a download, or an agent's own sign-in."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from yologate.frontends.qt.widgets.basic import Banner, Button, ElidedLabel, Indicator, label, named
from yologate.frontends.qt.widgets.fields import ChoiceField
from yologate.frontends.qt.widgets.layout import SPRING, across, down, frame, lay
from yologate.frontends.qt.window.settings.provider_form import ProviderForm
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.wording import use_model_caption
from yologate.protocol import commands, events
from yologate.protocol.feature import agent_titles
from yologate.protocol.records import ModelChoices
from yologate.protocol.settings import ModelSettings
from yologate.text.formatting import one_line, size_text
from yologate.text.translation import tr

# A bar counts in 32 bits, which a model's bytes outgrow.
_BAR_STEPS = 1000


class ModelPicker(QWidget):
    def __init__(self, state: WindowState, as_default: bool = True) -> None:
        super().__init__()
        self._state, self._as_default = state, as_default
        self._commands = OpenRequests(self, state.bridge)
        self._choices: ModelChoices | None = None
        self._has_chosen = False
        names = (tr("Running here"), tr("With a key"), tr("Download"))
        self._tabs = [Indicator(name, partial(self._choose, i), "segment", "") for i, name in enumerate(names)]
        tabs = frame(across(*self._tabs, gap=0), "switch", x=2, y=2)
        self._provider = ProviderForm(state, as_default)
        self._panes = [self._server_pane(), self._provider, self._download_pane()]
        self._inputs = frame(down(tabs, *self._panes, self._agent_pane(), gap=14))
        self._stage = ElidedLabel(tone="muted")
        self._bar = named(QProgressBar(textVisible=False), tr("Progress"))
        self._cancel = Button(tr("Cancel"), lambda: state.bridge.send(commands.CancelSetUp()))
        self._progress = frame(across(down(self._stage, self._bar, gap=4), self._cancel, gap=12))
        self._problem = Banner("danger")
        lay(self, down(self._inputs, self._progress, self._problem, gap=12))
        self._provider.problem.connect(self._problem.say)
        state.set_up.connect(self._problem.say)
        state.model_changed.connect(self._draw_progress)
        state.bridge.happened.connect(self._on_event)
        self._show_pane(0)
        self._draw_progress()

    def _server_pane(self) -> QWidget:
        self._found = label(tone="muted")
        self._served = ChoiceField(tr("Model"), {})
        self._use_served = Button(use_model_caption(self._as_default), partial(self._use, self._served), "primary")
        buttons = across(Button(tr("Look again"), self._find), SPRING, self._use_served)
        return frame(down(self._found, self._served, buttons, gap=10))

    def _download_pane(self) -> QWidget:
        self._local = ChoiceField(tr("Model"), {})
        self._local.activated.connect(self._describe_local)
        self._terms = label(kind="small", tone="muted")
        self._use_local = Button(self._download_caption(), partial(self._use, self._local), "primary")
        self._use_local.setEnabled(False)
        about = label(tr("No account is needed, and your conversations stay on this computer."), tone="muted")
        return frame(down(about, self._local, self._terms, across(SPRING, self._use_local), gap=10))

    def _download_caption(self) -> str:
        return tr("Download and use") if self._as_default else tr("Download and add")

    def _agent_pane(self) -> QWidget:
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
            status = tr("Found on this computer: {servers}.", servers=titles)
        else:
            status = tr("Neither is ready on this computer: choose one to see how to get it.")
        self._agents_note.setText(f"{offer} {status}")

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._find()

    def _choose(self, pane: int) -> None:
        self._has_chosen = True
        self._problem.say("")
        self._show_pane(pane)

    def _show_pane(self, pane: int) -> None:
        for index, (tab, widget) in enumerate(zip(self._tabs, self._panes, strict=True)):
            tab.setChecked(index == pane)
            widget.setVisible(index == pane)

    def _find(self) -> None:
        self._found.setText(tr("Looking for Ollama, LM Studio and llama.cpp…"))
        self._served.hide()
        self._use_served.hide()
        self._commands.forget()
        self._commands.ask(commands.FindModels(), self._on_choices, self._problem.say)

    def _on_choices(self, choices: ModelChoices) -> None:
        self._choices = choices
        served = {
            f"{name} · {server.name}": ModelSettings("openai", name, server.base_url)
            for server in choices.servers
            for name in server.models
        }
        self._served.offer(served)
        self._served.choose(self._state.model)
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
        self._local.choose(self._state.model)
        self._describe_local()
        self._describe_agents(choices.agents)
        self._provider.show_keyring_problem(choices.keyring_problem)
        if not self._has_chosen:
            self._has_chosen = True
            now = self._state.model
            if now and now not in served.values():
                self._show_pane(2 if now.provider == "local" else 1)
            elif not served:
                self._show_pane(2 if choices.keyring_problem else 1)

    def _describe_local(self) -> None:
        if not self._choices or not self._choices.local:
            return
        model = self._choices.local[self._local.currentIndex()]
        size, licence = size_text(model.size), one_line(model.licence)
        if model.installed:
            self._terms.setText(tr("Already downloaded ({size}). Licence: {licence}.", size=size, licence=licence))
        else:
            self._terms.setText(tr("A download of {size}. Licence: {licence}.", size=size, licence=licence))
        self._use_local.say(use_model_caption(self._as_default) if model.installed else self._download_caption())
        self._use_local.setEnabled(True)

    def _use(self, choice: ChoiceField) -> None:
        if isinstance(model := choice.value(), ModelSettings):
            self._add(commands.UseModel(model, as_default=self._as_default))

    def _add(self, command: commands.UseModel | commands.UseAgent) -> None:
        self._problem.say("")
        self._state.add_model(command)

    def _draw_progress(self) -> None:
        is_busy = self._state.is_setting_up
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

    def _on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Progress) or not self._state.is_setting_up:
            return
        self._bar.setRange(0, _BAR_STEPS if event.total else 0)
        if event.total:
            self._bar.setValue(_BAR_STEPS * event.done // event.total)
            done, total = size_text(event.done), size_text(event.total)
            self._stage.say(tr("{stage}: {done} of {total}", stage=event.stage, done=done, total=total))
        else:
            self._stage.say(event.stage)
