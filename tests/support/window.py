"""A real window on the real runtime, used as a person would use it."""

from msgspec.structs import replace
from PySide6.QtCore import QCoreApplication, QEvent, Qt, QTimer
from PySide6.QtWidgets import QAbstractButton, QLabel, QMenu, QPlainTextEdit, QTextEdit, QWidget

from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.frontends.qt.window.main_window import MainWindow
from yologate.protocol import events

PASSING = (events.Busy, events.Idle, events.Delta, events.Thinking, events.Waiting, events.Usage, events.Started)


class User:
    def __init__(self, qtbot, link):
        self.qtbot, self.link = qtbot, link
        self.bridge = RuntimeBridge(link)
        self.heard = []
        self.bridge.happened.connect(self.heard.append)
        self.window = MainWindow(self.bridge)

    def open(self, conversation=""):
        self.window.present(conversation)
        self.until(self.window.isActiveWindow)
        if conversation:
            self.until(lambda: self.window.is_showing(conversation) and self.window.chat.transcript.rows)
        return self

    def close(self):
        self.bridge.close()
        self.window.close()
        self.window.deleteLater()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def send(self, command):
        """As another surface would."""
        return self.link.send(command).result(60)

    def happen(self, *told, conversation="one"):
        """Puts events through the runtime's hub, and waits until they are drawn."""

        async def tell():
            hub = self.link.core.bus
            for event in told:
                (hub.publish if isinstance(event, PASSING) else hub.keep)(replace(event, conversation=conversation))

        expected = len(self.heard) + len(told)
        self.link.run(tell()).result(60)
        self.until(lambda: len(self.heard) >= expected)
        self.rest()

    def rest(self):
        QCoreApplication.processEvents()
        self.until(lambda: not any(timer.isActive() for timer in self.window.findChildren(QTimer)))

    def until(self, look):
        self.qtbot.waitUntil(lambda: bool(look()), timeout=30_000)
        return look()

    def shown(self, kind, inside=None):
        return [widget for widget in (inside or self.window).findChildren(kind) if widget.isVisible()]

    def text(self, inside=None):
        texts = [label.text() for label in self.shown(QLabel, inside)]
        texts += [box.toPlainText() for kind in (QTextEdit, QPlainTextEdit) for box in self.shown(kind, inside)]
        return "\n".join(texts)

    def sees(self, text, inside=None):
        self.until(lambda: text in self.text(inside))

    def named(self, name, kind=QWidget):
        def look():
            found = [it for it in self.shown(kind) if it.accessibleName().startswith(name) and it.isEnabled()]
            return min(found, key=lambda it: (len(it.accessibleName()), it.mapToGlobal(it.pos()).y()), default=None)

        return self.until(look)

    def click(self, target):
        button = self.named(target, QAbstractButton) if isinstance(target, str) else target
        self.until(button.isEnabled)
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def menu(self, button):
        """Opens the button's menu, and gives its items by their text."""
        self.click(button)
        (menu,) = self.shown(QMenu)
        return {action.text().partition("\t")[0]: action for action in menu.actions() if action.text()}

    def pick(self, item):
        (menu,) = self.shown(QMenu)
        self.qtbot.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(item).center())

    def has(self, name):
        return any(it.accessibleName() == name for it in self.shown(QWidget))

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.qtbot.keyClick(self.window.focusWidget(), key, modifier)

    def type(self, text):
        self.qtbot.keyClicks(self.window.focusWidget(), text)

    def say(self, text):
        self.type(text)
        self.press(Qt.Key.Key_Return)

    def events(self, kind):
        return [event for event in self.heard if isinstance(event, kind)]

    def say_and_wait(self, text):
        before = len(self.events(events.Idle))
        self.say(text)
        self.until(lambda: len(self.events(events.Idle)) > before)

    def titles(self):
        listed = self.window.sidebar.conversations
        return [listed.index(row).data(Qt.ItemDataRole.AccessibleTextRole) for row in range(listed.rowCount())]
