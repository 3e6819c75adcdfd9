"""The standing permissions of each project, to be taken back."""

import itertools
from functools import partial

from PySide6.QtWidgets import QWidget

from yologate.frontends.qt.widgets.basic import Button, label, wrapped_label
from yologate.frontends.qt.widgets.layout import Stretched, across, card, down, empty, frame, lay
from yologate.frontends.qt.window.settings.live_card import LiveCard
from yologate.frontends.qt.window.state import WindowState
from yologate.frontends.qt.window.wording import VIA, when
from yologate.platform.folders import shortened
from yologate.policy.wording import describe_permission
from yologate.protocol import commands
from yologate.protocol.records import StandingPermission
from yologate.text.translation import tr


class PermissionsCard(LiveCard):
    def __init__(self, state: WindowState) -> None:
        super().__init__(state, "permissions")
        self._about, self._list = label(kind="small", tone="muted"), down()
        lay(self, down(card(label(tr("Standing permissions"), "title"), self._about, self._list)))

    def _load(self) -> None:
        self._questions.ask(commands.ListPermissions(), self._draw)

    def _draw(self, permissions: list[StandingPermission]) -> None:
        some = tr("In yolo, these happen without a question. Safe mode still asks.")
        none = tr("There are none. In yolo, a few recurring questions offer “Allow in this project from now on”.")
        self._about.setText(some if permissions else none)
        if self.isAncestorOf(self.window().focusWidget()):
            # Or Qt would hand the focus, and a repeated key, to the next permission's button.
            self.setFocus()
        empty(self._list)
        for project, own in itertools.groupby(permissions, lambda it: it.project):
            layout = down(wrapped_label(shortened(project), "strong"), *map(self._row, own))
            self._list.addWidget(frame(layout, "section"))
            layout.setContentsMargins(0, 10, 0, 0)

    def _row(self, standing: StandingPermission) -> QWidget:
        what = describe_permission(standing.permission, standing.project)
        revoke = commands.RevokePermission(standing.project, standing.permission, VIA)
        button = Button(tr("Take back"), partial(self._session.bridge.send, revoke))
        button.setAccessibleDescription(what)
        since = label(tr("Since {time}", time=when(standing.since)), "small", "muted")
        return frame(across(Stretched(down(wrapped_label(what), since, gap=2)), button, gap=12))
