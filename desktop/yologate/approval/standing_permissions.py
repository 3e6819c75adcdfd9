"""Gives and takes back standing permissions. Each change is logged, and the front ends hear of it."""

import time

from yologate.approval.event_bus import EventBus
from yologate.platform.folders import shortened
from yologate.policy.wording import describe_permission
from yologate.protocol.commands import RevokePermission
from yologate.protocol.effects import Permission
from yologate.protocol.events import Changed
from yologate.protocol.records import Conversation, LogEntry
from yologate.store.store import Store
from yologate.text.translation import tr


def _note(store: Store, bus: EventBus, conversation: str, summary: str, via: str) -> None:
    store.log.add(LogEntry(0, time.time(), conversation, "permission", summary, "ok", "", [], "user", via))
    bus.publish(Changed("permissions"))


def grant(store: Store, bus: EventBus, conversation: Conversation, permission: Permission, via: str) -> None:
    store.permissions.add(project := conversation.workspace, permission)
    what = describe_permission(permission, project)
    _note(store, bus, conversation.id, tr("Allowed in {project}: {what}", project=shortened(project), what=what), via)


def revoke(store: Store, bus: EventBus, command: RevokePermission) -> None:
    if command.permission in store.permissions.of(project := command.project):
        store.permissions.remove(project, command.permission)
        what = describe_permission(command.permission, project)
        _note(store, bus, "", tr("Taken back in {project}: {what}", project=shortened(project), what=what), command.via)
