"""The saved models, the fallback, and the ways to add one."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.widgets.basic import Button, ElidedLabel, label, named, wrapped_label
from yologate.frontends.qt.widgets.fields import ChoiceField
from yologate.frontends.qt.widgets.layout import SPRING, across, card, down, empty, frame, lay
from yologate.frontends.qt.window.settings.model_picker import ModelPicker
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.protocol import commands
from yologate.protocol.records import SavedModel
from yologate.text.formatting import one_line
from yologate.text.translation import tr


def _where(saved: SavedModel) -> str:
    """Who gets the conversation."""
    model = saved.settings
    if not model:
        return tr("With your own sign-in")
    if model.provider == "local":
        return tr("Runs on this computer")
    # Without a name and password that the address may hold.
    host = urlsplit(model.base_url).netloc.rpartition("@")[2]
    return host or ("Anthropic" if model.provider == "anthropic" else "OpenAI")


class _Row(QWidget):
    def __init__(self, saved: SavedModel, send: Callable[[commands.Command[None]], object]) -> None:
        super().__init__()
        name = one_line(saved.label, 60)
        line = across(
            down(ElidedLabel(saved.label, "strong"), ElidedLabel(_where(saved), "small", "muted"), gap=1), gap=6
        )
        if saved.is_fallback:
            line.addWidget(label(tr("Fallback"), "badge"))
        if saved.is_default:
            line.addWidget(label(tr("Default"), "badge", "accent"))
        else:
            default = Button(tr("Make default"), partial(send, commands.SetDefaultModel(saved.label)), "flat")
            line.addWidget(named(default, tr("Make default: {name}", name=name)))
        self._remove = Button(tr("Remove {name}", name=name), self._ask, "flat", "close", icon_only=True)
        line.addWidget(self._remove)
        question = tr("Remove “{name}”? Its conversations go on with the default.", name=name)
        self._keep = Button(tr("Keep"), self._end_question)
        self._keep.setAccessibleDescription(question)
        buttons = across(
            SPRING, self._keep, Button(tr("Remove"), partial(send, commands.ForgetModel(saved.label)), "danger")
        )
        self._question = frame(down(wrapped_label(question), buttons), "card", x=10, y=10)
        self._question.hide()
        lay(self, down(line, self._question, gap=6))

    def _ask(self) -> None:
        self._question.show()
        self._keep.setFocus()

    def _end_question(self) -> None:
        self._remove.setFocus()
        self._question.hide()


class ModelCards(QWidget):
    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._state, self._commands = state, OpenRequests(self, state.bridge)
        self._drawn: list[SavedModel] | None = None
        self._rows = down(gap=10)
        self._list = frame(self._rows)
        about = tr("A conversation uses the default until you choose another for it, above the chat or with /model.")
        self._fallback = ChoiceField(tr("Fallback"), {})
        self._fallback.activated.connect(lambda: self._send(commands.SetFallbackModel(str(self._fallback.value()))))
        warning = tr(
            "While a conversation's own model is down, the fallback answers, and the chat says so. The whole "
            "conversation is then sent to the fallback, with all that was read of your files."
        )
        close = Button(tr("Close"), self._end_adding, "flat", "close", icon_only=True)
        heading = across(label(tr("Add a model"), "title", wrap=False), SPRING, close)
        self._adding = card(heading, ModelPicker(state, as_default=False))
        self._add = Button(tr("Add a model…"), self.start_adding, icon="plus")
        title = label(tr("Saved models"), "title")
        saved = card(title, label(about, "small", "muted"), self._list, across(self._add, SPRING))
        fallback = card(label(tr("Fallback"), "title"), label(warning, "small", "muted"), self._fallback)
        lay(self, down(self._adding, saved, fallback, gap=14))
        self._adding.setVisible(state.is_setting_up or not state.is_set_up)
        self._add.setVisible(self._adding.isHidden())
        state.model_changed.connect(self._draw)
        state.set_up.connect(self._added)
        self._draw()

    def start_adding(self) -> None:
        self._adding.show()
        self._adding.setFocus()
        self._add.hide()

    def _end_adding(self) -> None:
        self._add.show()
        if self._adding.isAncestorOf(self.window().focusWidget() or self):
            self._list.setFocus()
        self._adding.hide()

    def _added(self, error: str) -> None:
        if not error:
            self._end_adding()

    def _send(self, command: commands.Command[None]) -> None:
        self._commands.ask(command, lambda _: None, self._failed)

    def _failed(self, cause: str) -> None:
        self._draw_fallback()
        self._state.bridge.failed.emit(cause)

    def _draw(self) -> None:
        saved = self._state.saved_models
        if saved == self._drawn:
            return
        self._drawn = saved
        if self._list.isAncestorOf(self.window().focusWidget() or self):
            # Or Qt would hand it to the next button, which the same key could go on to press.
            self._list.setFocus()
        empty(self._rows)
        last: QWidget = self._list
        rows: list[QWidget] = [_Row(it, self._send) for it in saved]
        for row in rows or [label(tr("None is set up."), tone="muted")]:
            self._rows.addWidget(row)
            for button in row.findChildren(Button):
                QWidget.setTabOrder(last, button)
                last = button
        self._draw_fallback()

    def _draw_fallback(self) -> None:
        models = [it for it in self._state.saved_models if it.settings]
        self._fallback.offer({tr("No fallback"): "", **{it.label: it.label for it in models}})
        self._fallback.choose(next((it.label for it in models if it.is_fallback), ""))
