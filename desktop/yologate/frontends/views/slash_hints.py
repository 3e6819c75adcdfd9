"""The commands that a message box offers once a slash is typed."""

from yologate.protocol.feature import installed
from yologate.text.translation import tr


def slash_hints() -> dict[str, str]:
    return {
        "/yolo": tr("Stop asking about routine work"),
        "/yolo 30m": tr("The same, for 30 minutes"),
        "/yolo task": tr("The same, until this task ends"),
        "/safe": tr("Ask before every change"),
        "/undo": tr("Take back the latest step"),
        "/undo turn": tr("Take back the whole of the latest turn"),
        "/redo": tr("Do again what was taken back"),
        "/review": tr("List the parked requests"),
        "/folder": tr("List the folders, or add or remove one"),
        "/stop": tr("Stop what is running"),
        "/retry": tr("Let the model go on after an error"),
        "/compact": tr("Summarise the conversation, to make room"),
        "/model": tr("List the saved models, or choose one"),
        "/effort": tr("Set how hard the model reasons"),
        **{name: hint for feature in installed() for name, hint in feature.slash_hints().items()},
        "/help": tr("List the commands"),
    }
