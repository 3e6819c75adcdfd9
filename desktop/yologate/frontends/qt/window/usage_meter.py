"""Below the message box: how full the model's context is, what the conversation has used, and a way to compact it."""

from collections.abc import Callable

from PySide6.QtWidgets import QMenu

from yologate.frontends.qt.theme import colours, styled
from yologate.frontends.qt.widgets.basic import MenuButton, caption, tooltip_html
from yologate.frontends.qt.widgets.glyphs import ring
from yologate.frontends.views.usage_text import NEARLY_FULL, context_share, context_text, spent_text, usage_details
from yologate.protocol.events import Usage
from yologate.text.translation import tr


class UsageMeter(MenuButton):
    def __init__(self, compact: Callable[[], object]) -> None:
        self._usage: Usage | None = None
        super().__init__(opens_upwards=True)
        styled(self, shape="small")
        self._compact = compact
        self._is_brief = False
        self.hide()

    def show_usage(self, usage: Usage | None) -> None:
        self._usage = usage
        figures = list(filter(None, (context_text(usage), spent_text(usage)))) if usage else []
        self.setVisible(bool(figures))
        if usage and figures:
            self.say(" " + " · ".join(figures[:1] if self._is_brief else figures))
            self.setAccessibleName(" · ".join(figures))
            self.setToolTip(tooltip_html(usage_details(usage)))

    def set_brief(self, is_brief: bool) -> None:
        if is_brief != self._is_brief:
            self._is_brief = is_brief
            self.show_usage(self._usage)

    def _recolour(self) -> None:
        share = context_share(self._usage) if self._usage else None
        is_nearly_full = share is not None and share >= NEARLY_FULL
        styled(self, tone="yolo" if is_nearly_full else "")
        self.setIcon(ring(share, colours().yolo if is_nearly_full else colours().accent, colours().border))

    def fill(self, menu: QMenu) -> None:
        for line in usage_details(self._usage).split("\n") if self._usage else ():
            menu.addAction(caption(line, 100)).setEnabled(False)
        menu.addSeparator()
        menu.addAction(tr("Compact the conversation") + "\t/compact", self._compact)
