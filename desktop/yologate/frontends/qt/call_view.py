"""One call of a request: its tick box, its command and, folded or not, its effects."""

import itertools

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QLabel, QPushButton, QSizePolicy, QWidget

from yologate.frontends.qt.theme import styled
from yologate.frontends.qt.widgets.basic import label, named, wrapped_label
from yologate.frontends.qt.widgets.layout import Stretched, across, down, frame, lay
from yologate.frontends.qt.widgets.text_block import TextBlock
from yologate.frontends.views.request_display import CallDisplay, EffectGroup
from yologate.policy.effect_lines import text_lines
from yologate.protocol.effects import Effect
from yologate.text.formatting import one_line
from yologate.text.translation import tr

_PICTURE_SIZE = QSize(440, 260)


def _group_heading(group: EffectGroup) -> QHBoxLayout:
    name = label(group.name, "badge", "muted" if group.is_routine else "danger")
    loss = [label(group.loss, "badge", "muted")] if group.loss else []
    return across(name, Stretched(wrapped_label(group.reason, "small", "muted")), *loss, gap=6)


def _picture(effect: Effect) -> QLabel:
    pixmap, shown = QPixmap(), styled(QLabel(), kind="picture")
    pixmap.loadFromData(effect.picture, "PNG")
    ratio = max(1, pixmap.width() / _PICTURE_SIZE.width(), pixmap.height() / _PICTURE_SIZE.height())
    size = pixmap.size() / ratio * shown.devicePixelRatio()
    pixmap = pixmap.scaled(size, mode=Qt.TransformationMode.SmoothTransformation)
    pixmap.setDevicePixelRatio(shown.devicePixelRatio())
    shown.setPixmap(pixmap)
    shown.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
    return named(shown, tr("A picture of {target}", target=one_line(effect.target)))


class CallView(QWidget):
    def __init__(self, display: CallDisplay, has_tick: bool = True) -> None:
        super().__init__()
        self.display, call = display, display.call
        self._details: QWidget | None = None
        self.tick = named(QCheckBox(), one_line(call.headline))
        self.tick.setChecked(True)
        self.fold = styled(QPushButton(autoDefault=False), kind="flat")
        self.fold.clicked.connect(lambda: self._unfold(self._details is None or self._details.isHidden()))

        name = wrapped_label(display.label, "strong") if has_tick else wrapped_label(display.label, tone="muted")
        top = across(self.tick, Stretched(name), gap=2)
        top.addWidget(self.fold, alignment=Qt.AlignmentFlag.AlignTop)
        self._body = down(gap=6)
        self._body.setContentsMargins(24 if has_tick else 0, 0, 0, 0)
        if display.needs_summary:
            self._body.addWidget(TextBlock(lambda: text_lines(call.summary), one_line(call.tool), rows=6))
        lay(self, down(top, self._body, gap=2))
        self.tick.setVisible(has_tick)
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
        layout = down(gap=6)
        for group in self.display.groups:
            if group.needs_heading:
                layout.addLayout(_group_heading(group))
            for effect in group.effects:
                if effect.picture:
                    layout.addWidget(_picture(effect))
            if next(group.lines(), None):
                layout.addWidget(TextBlock(group.lines, group.name))
        return frame(layout)
