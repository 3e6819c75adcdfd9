"""The form for a model provider: its address, its API key and the model's name."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from yologate.frontends.qt.widgets.basic import Button, label, named, tell
from yologate.frontends.qt.widgets.fields import ChoiceField, form
from yologate.frontends.qt.widgets.layout import SPRING, Stretched, across, down, lay
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.frontends.qt.window.wording import use_model_caption
from yologate.protocol import commands
from yologate.protocol.settings import ModelSettings, Provider
from yologate.text.translation import tr

# Model names change too often to list here; the provider is asked for them.
PRESETS: dict[str, tuple[Provider, str]] = {
    "OpenAI": ("openai", "https://api.openai.com/v1"),
    "Anthropic": ("anthropic", "https://api.anthropic.com"),
    "Gemini": ("openai", "https://generativelanguage.googleapis.com/v1beta/openai/"),
    "DeepSeek": ("openai", "https://api.deepseek.com"),
    "Qwen": ("openai", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
}
_OTHER: tuple[Provider, str] = ("openai", "")


class ProviderForm(QWidget):
    # Why something did not work, or empty.
    problem = Signal(str)

    def __init__(self, state: WindowState, as_default: bool) -> None:
        super().__init__()
        self._state, self._as_default = state, as_default
        self._commands = OpenRequests(self, state.bridge)
        self._preset = ChoiceField(tr("Provider"), {**PRESETS, tr("Another, OpenAI-compatible"): _OTHER})
        self._address = named(QLineEdit(placeholderText="http://localhost:8000/v1"), tr("Address"))
        self._key = named(QLineEdit(echoMode=QLineEdit.EchoMode.Password), tr("Key"))
        self._name = ChoiceField(tr("Model"), {})
        self._name.setEditable(True)
        self._name.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self._list = Button(tr("List models"), self._list_models)
        self._note = label(kind="small", tone="muted")
        self._keyring = label(kind="small", tone="yolo")
        self._keyring.hide()
        fields = form(self._preset, self._address, self._key, (self._name, across(Stretched(self._name), self._list)))
        use = Button(use_model_caption(as_default), self._use, "primary")
        lay(self, down(fields, self._note, self._keyring, across(SPRING, use)))
        self._preset.activated.connect(self._apply_preset)
        self._key.returnPressed.connect(self._use)
        if editor := self._name.lineEdit():
            editor.returnPressed.connect(self._use)
        self._show_current()
        state.set_up.connect(self._forget_key)

    def show_keyring_problem(self, problem: str) -> None:
        tell(self._keyring, problem)

    def _show_current(self) -> None:
        model = self._state.model
        if not model or model.provider == "local":
            self._apply_preset()
            return
        own = PRESETS["Anthropic" if model.provider == "anthropic" else "OpenAI"]
        preset = (model.provider, model.base_url or own[1])
        self._preset.choose(preset if preset in PRESETS.values() else own if model.provider == "anthropic" else _OTHER)
        self._apply_preset()
        self._address.setText(preset[1])
        self._key.setPlaceholderText(tr("Empty keeps the stored key"))

    def _chosen(self) -> tuple[Provider, str]:
        return PRESETS.get(self._preset.currentText(), _OTHER)

    def _apply_preset(self) -> None:
        self._commands.forget()
        self._list.setEnabled(True)
        self._address.setText(self._chosen()[1])
        self._address.setCursorPosition(0)
        # One provider's key must never be sent to the next.
        self._key.clear()
        self._key.setPlaceholderText("")
        self._name.offer({})
        if self._chosen() == PRESETS["Qwen"]:
            self._note.setText(tr("A Qwen key works in one region only. Use the address that Model Studio shows you."))
        else:
            self._note.setText(tr("The key is kept in the system keyring, never in a file."))

    def _model(self) -> ModelSettings | None:
        if not (address := self._address.text().strip()):
            self.problem.emit(tr("Give the provider's address."))
            self._address.setFocus()
            return None
        self.problem.emit("")
        wanted = self._chosen()[0], self._name.currentText().strip(), address
        # What else the settings file says of this model still holds.
        for saved in self._state.saved_models:
            if (it := saved.settings) and (it.provider, it.name, it.base_url) == wanted:
                return it
        return ModelSettings(*wanted)

    def _list_models(self) -> None:
        if model := self._model():
            self._name.setFocus()
            self._list.setEnabled(False)
            self._commands.ask(commands.ListModels(model, self._key.text()), self._on_names, self._failed)

    def _on_names(self, names: list[str]) -> None:
        self._list.setEnabled(True)
        typed = self._name.currentText()
        self._name.offer({name: name for name in sorted(names)})
        self._name.setEditText(typed if typed or len(names) != 1 else names[0])
        if not names:
            self.problem.emit(tr("This provider lists no models. Type the name of one."))
        elif len(names) > 1 and self.isVisible():
            self._name.showPopup()

    def _failed(self, cause: str) -> None:
        self._list.setEnabled(True)
        self.problem.emit(cause)

    def _use(self) -> None:
        if not self._name.currentText().strip():
            self._list_models()
        elif not self._state.is_setting_up and (model := self._model()):
            self._state.add_model(commands.UseModel(model, self._key.text(), self._as_default))

    def _forget_key(self, error: str) -> None:
        if not error:
            self._key.clear()
