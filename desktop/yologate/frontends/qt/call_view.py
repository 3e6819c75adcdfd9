"""One call of a request: its tick box, its command and, folded or not, its effects."""

import itertools

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from yologate.frontends.qt.plain_text import badge, wrapped_label
from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.widgets.text_block import TextBlock
from yologate.frontends.views.request_display import CallDisplay, EffectGroup
from yologate.policy.effect_lines import text_lines
from yologate.protocol.effects import Effect
from yologate.text.formatting import one_line
from yologate.text.translation import tr

_PICTURE_SIZE = QSize(440, 260)


def _group_heading(group: EffectGroup) -> QHBoxLayout:
    row = QHBoxLayout()
    row.addWidget(badge(group.name, "muted" if group.is_routine else "danger"))
    row.addWidget(wrapped_label(group.reason, kind="small", tone="muted"), 1)
    if group.loss:
        row.addWidget(badge(group.loss, "muted"))
    return row


def _picture(effect: Effect) -> QLabel:
    pixmap, shown = QPixmap(), styled(QLabel(), kind="picture")
    pixmap.loadFromData(effect.picture, "PNG")
    ratio = max(1, pixmap.width() / _PICTURE_SIZE.width(), pixmap.height() / _PICTURE_SIZE.height())
    size = pixmap.size() / ratio * shown.devicePixelRatio()
    pixmap = pixmap.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
    pixmap.setDevicePixelRatio(shown.devicePixelRatio())
    shown.setPixmap(pixmap)
    shown.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    shown.setAccessibleName(tr("A picture of {target}", target=one_line(effect.target)))
    return shown


class CallView(QWidget):
    def __init__(self, display: CallDisplay) -> None:
        super().__init__()
        self.display, call = display, display.call
        self._details: QWidget | None = None
        self.tick = QCheckBox()
        self.tick.setChecked(True)
        self.tick.setAccessibleName(one_line(call.headline))
        self.fold = styled(QPushButton(autoDefault=False), kind="flat")
        self.fold.clicked.connect(lambda: self._unfold(self._details is None or self._details.isHidden()))

        top = QHBoxLayout()
        top.setSpacing(2)
        top.addWidget(self.tick)
        top.addWidget(wrapped_label(display.label, kind="strong"), 1)
        top.addWidget(self.fold, alignment=Qt.AlignmentFlag.AlignTop)
        self._body = QVBoxLayout()
        self._body.setContentsMargins(24, 0, 0, 0)
        self._body.setSpacing(6)
        if display.needs_summary:
            self._body.addWidget(TextBlock(lambda: text_lines(call.summary), one_line(call.tool), rows=6))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(top)
        layout.addLayout(self._body)
        self._unfold(display.is_unfolded)

    def _unfold(self, unfolded: bool) -> None:
        self.fold.setText(tr("Hide details") if unfolded else tr("Show details"))
        if unfolded and self._details is None:
            self._details = self._build_details()
            self._body.addWidget(self._details)
            # Qt would put these last in the window's tab order.
            for first, second in itertools.pairwise([self.tick, self.fold, *self.findChildren(TextBlock)]):
                QWidget.setTabOrder(first, second)
        if self._details:
            self._details.setVisible(unfolded)

    def _build_details(self) -> QWidget:
        details = QWidget()
        layout = QVBoxLayout(details)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(6)
        for group in self.display.groups:
            if group.needs_heading:
                layout.addLayout(_group_heading(group))
            for effect in group.effects:
                if effect.picture:
                    layout.addWidget(_picture(effect))
            if next(group.lines(), None):
                layout.addWidget(TextBlock(group.lines, group.name))
        return details
