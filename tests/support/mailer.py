"""A small Qt mail program to operate. It prints what is done in it, and takes orders, a line of JSON each."""

import json
import sys

from PySide6.QtCore import QPoint, QSocketNotifier
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QMainWindow,
    QPlainTextEdit,
    QPushButton,
    QWidget,
)


class Mailer(QMainWindow):
    def __init__(self):
        super().__init__()
        self.setCentralWidget(QWidget())
        self.form = QFormLayout(self.centralWidget())
        self.to, self.body, self.urgent = QLineEdit(), QPlainTextEdit(), QCheckBox("Urgent")
        self.account = QComboBox()
        self.account.addItems(["Home", "Work"])
        self.form.addRow("To", self.to)
        self.form.addRow("Body", self.body)
        self.form.addRow("Account", self.account)
        self.form.addRow("Key", QLineEdit("hidden-hunter2", echoMode=QLineEdit.EchoMode.Password))
        self.form.addRow("Password", QLineEdit("shown-hunter2", styleSheet="background: #ff00ff"))
        self.form.addRow(self.urgent)
        for name in ("Send", ""):
            self.form.addRow(button := QPushButton(name))
            button.pressed.connect(lambda name=name: self.done.append(name or "unlabelled"))
        self.to.returnPressed.connect(lambda: self.done.append("Enter"))
        self.menuBar().addMenu("&Message").addAction("&Delete", lambda: self.done.append("Delete"))
        self.reset()

    def reset(self):
        self.done = []
        self.to.clear()
        self.body.clear()
        self.urgent.setChecked(False)
        self.account.setCurrentIndex(0)
        self.setWindowTitle("New message")
        self.to.setFocus()

    def add_rows(self, count):
        for number in range(count):
            if number % 20 == 0:
                page = QWidget(self)
                page.show()
            QLabel(f"Row {number}", page).show()

    def obey(self):
        if not (line := sys.stdin.readline()):
            QApplication.quit()
            return
        orders = {"reset": self.reset, "to": self.to.setText, "title": self.setWindowTitle, "rows": self.add_rows}
        state = {}
        orders["locate"] = lambda: state.update(account_at=self.account.mapTo(self, QPoint(9, 9)).toTuple())
        for name, arguments in json.loads(line).items():
            orders[name](*arguments)
        state |= {"to": self.to.text(), "body": self.body.toPlainText(), "urgent": self.urgent.isChecked()}
        print(json.dumps(state | {"account": self.account.currentText(), "done": self.done}), flush=True)


if __name__ == "__main__":
    application = QApplication(["mailer", "-name", "mailer"])
    application.setApplicationName("Mailer")
    window = Mailer()
    window.show()
    notifier = QSocketNotifier(0, QSocketNotifier.Type.Read)
    notifier.activated.connect(window.obey)
    application.exec()
