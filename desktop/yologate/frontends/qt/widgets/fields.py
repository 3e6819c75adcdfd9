"""Form fields. The wheel scrolls the page past them, and never changes their value."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QFormLayout, QLayout, QSpinBox, QWidget

from yologate.frontends.qt.widgets.basic import label
from yologate.text.formatting import one_line


class ChoiceField(QComboBox):
    def __init__(self, name: str, options: Mapping[str, object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.offer(options)

    def offer(self, options: Mapping[str, object]) -> None:
        self.clear()
        self._values = list(options.values())
        self.addItems([one_line(text, 200) for text in options])

    def value(self) -> object:
        return self._values[self.currentIndex()]

    def choose(self, value: object) -> None:
        if value in self._values:
            self.setCurrentIndex(self._values.index(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class NumberField(QSpinBox):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setRange(1, 2**31 - 1)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def form(*rows: QWidget | tuple[QWidget, QLayout]) -> QFormLayout:
    """Each field, alone or in a layout with others, beside its accessible name."""
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setHorizontalSpacing(16)
    layout.setVerticalSpacing(8)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for row in rows:
        field, holder = row if isinstance(row, tuple) else (row, row)
        name = label(field.accessibleName(), wrap=False)
        name.setMinimumHeight(field.fontMetrics().height() + 14)
        layout.addRow(name, holder)
    return layout
