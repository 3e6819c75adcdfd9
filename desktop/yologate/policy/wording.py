"""Yologate's own words for a set of effects, and for what became of a call. The model never writes a headline."""

import posixpath
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, get_args

from msgspec.structs import replace

from yologate.platform.folders import shortened
from yologate.policy.verdict import is_git_history, is_routine, is_unnamed_loss
from yologate.protocol.chat_feature import chat_feature
from yologate.protocol.effects import BOUNDARY_KINDS, REFUSED_KINDS, DoubtKind, Effect, Kind, Permission
from yologate.protocol.events import Answered, Result
from yologate.protocol.records import LogEntry, Status, Step
from yologate.text.formatting import one_line
from yologate.text.translation import tr, tr_count

MAX_TARGET = 80

_MOST_TELLING: tuple[Kind, ...] = (*REFUSED_KINDS, *BOUNDARY_KINDS, *get_args(DoubtKind))


class Wording(NamedTuple):
    # "Delete 14 files in notes/"
    headline: str
    # For the button: "Delete 14 files"
    action: str


def describe(effects: Sequence[Effect]) -> Wording:
    if not effects:
        return Wording("", "")
    if is_routine(effects):
        return _routine(effects)
    groups = [group for kind in _MOST_TELLING if (group := [effect for effect in effects if effect.kind == kind])]
    first, *others = map(_of_one_kind, groups)
    if not others:
        return first
    return Wording(" · ".join(wording.headline for wording in (first, *others)), tr("Allow all of it"))


def first_few(names: Sequence[str], most: int, width: int | None = None) -> str:
    named, more = ", ".join(one_line(name, width) for name in names[:most]), len(names) - most
    return tr("{name} and {count} more", name=named, count=f"{more:,}") if more > 0 else named


def _targets(effects: Sequence[Effect]) -> str:
    return first_few(list(dict.fromkeys(shortened(effect.target) for effect in effects)), 1, MAX_TARGET)


def _routine(effects: Sequence[Effect]) -> Wording:
    changes = [effect for effect in effects if effect.kind != "run"]
    if not changes:
        return Wording(tr_count(len(effects), "Run a command", "Run {count} commands"), tr("Run"))
    kinds, target = {effect.kind for effect in changes}, _targets(changes)
    if kinds == {"use"}:
        return Wording(tr("Use {target}", target=target), tr("Use"))
    if kinds == {"create"}:
        return Wording(tr("Create {target}", target=target), tr("Create"))
    if kinds == {"move"}:
        if len(changes) == 1:
            source = one_line(changes[0].source, MAX_TARGET)
            return Wording(tr("Move {source} to {target}", source=source, target=target), tr("Move"))
        return Wording(tr("Move files to {target}", target=target), tr("Move"))
    return Wording(tr("Change {target}", target=target), tr("Apply changes"))


def _loss(effects: Sequence[Effect]) -> Wording:
    deleting = effects[0].kind == "delete"
    verb = tr("Delete") if deleting else tr("Overwrite")
    named = [effect for effect in effects if not is_unnamed_loss(effect)]
    if not named:
        return Wording(tr("Delete files or history") if deleting else tr("Overwrite or discard work"), verb)
    if all(map(is_git_history, named)):
        names = [
            replace(it, target=re.sub(r".*\.git/(logs/)?(refs/(heads/)?)?", "", it.target) or it.target) for it in named
        ]
        return Wording(tr("Discard git history: {target}", target=_targets(names)), verb)
    files = {file for effect in named for file in effect.files}
    if len(files) < 2 or not all(effect.files for effect in effects):
        target = _targets(named)
        if not named[0].files and not named[0].target.endswith("/") and deleting:
            return Wording(tr("Delete from {target}", target=target), verb)
        headline = tr("Delete {target}", target=target) if deleting else tr("Overwrite {target}", target=target)
        return Wording(headline, verb)
    count = f"{len(files):,}"
    action = tr("Delete {count} files", count=count) if deleting else tr("Overwrite {count} files", count=count)
    folder = posixpath.commonprefix(list(files)).rpartition("/")[0]
    if not folder:
        return Wording(action, action)
    return Wording(
        tr("{action} in {folder}", action=action, folder=one_line(shortened(folder + "/"), MAX_TARGET)), action
    )


_WORDS: dict[Kind, Callable[[str], Wording]] = {
    "message": lambda target: Wording(tr("Send a message to {target}", target=target), tr("Send")),
    "form": lambda target: Wording(tr("Submit a form to {target}", target=target), tr("Submit")),
    "publish": lambda target: Wording(tr("Publish to {target}", target=target), tr("Publish")),
    "secret": lambda target: Wording(tr("Read the secret {target}", target=target), tr("Read the secret")),
    "system": lambda target: Wording(tr("Change this computer: {target}", target=target), tr("Make the change")),
    "unknown": lambda _: Wording(tr("Run a command whose effects are not known"), tr("Run")),
    "tool": lambda target: Wording(tr("Use the outside tool {target}", target=target), tr("Use the tool")),
    "control": lambda target: Wording(tr("Operate {target}", target=target), tr("Allow")),
    "fetch": lambda target: Wording(tr("Fetch from {target}", target=target), tr("Fetch")),
    "rule": lambda target: Wording(tr("Your rules ask about {target}", target=target), tr("Allow")),
    "no_undo": lambda _: Wording(tr("Make a change that undo has no room for"), tr("Make the change")),
    "tamper": lambda target: Wording(tr("Interfere with Yologate: {target}", target=target), ""),
    "forbidden": lambda target: Wording(tr("Your rules forbid {target}", target=target), ""),
}


def _of_one_kind(effects: Sequence[Effect]) -> Wording:
    if all(effect.headline for effect in effects):
        return Wording(" · ".join(dict.fromkeys(one_line(it.headline) for it in effects)), tr("Allow"))
    words = _WORDS.get(effects[0].kind)
    return words(_targets(effects)) if words else _loss(effects)


def describe_permission(permission: Permission, project: str) -> str:
    """What it lets happen without a question."""
    target = one_line(shortened(permission.target.removeprefix(f"{project}/")))
    if permission.kind == "scratch":
        return tr("Removing build output, and files that the assistant made and you have not changed.")
    if permission.kind == "secret":
        return tr("Programs get the real values in {path}. The model is not shown them.", path=target)
    return tr("Commands may use the service at {address} on this computer, and change what it holds.", address=target)


def describe_undo(step: Step, redo: bool) -> str:
    summary = one_line(step.summary, 120)
    text = tr("Redone: {step}", step=summary) if redo else tr("Undone: {step}", step=summary)
    if step.kept:
        text += "\n" + tr("Left as you edited it: {paths}", paths=", ".join(map(one_line, step.kept)))
    if step.displaced:
        paths = ", ".join(map(one_line, step.displaced))
        text += "\n" + tr("What undo took away is kept, and redo brings it back: {paths}", paths=paths)
    if step.linked:
        paths = ", ".join(map(one_line, step.linked))
        text += "\n" + tr(
            "Another name of this file, a hard link elsewhere, keeps any change to it: {paths}", paths=paths
        )
    return text


def status_word(status: Status | None) -> str:
    """How a call ended. None is one that has not."""
    return {
        None: tr("Running"),
        "ok": tr("Done"),
        "failed": tr("Failed"),
        "denied": tr("Not allowed"),
        "refused": tr("Refused"),
        "skipped": tr("Skipped"),
    }[status]


def result_word(result: Result) -> str:
    return tr("Parked") if result.parked else status_word(result.status)


def decider_words(entry: LogEntry) -> str:
    if entry.by != "user":
        return {"read": tr("Only a read"), "yolo": tr("Yolo"), "gate": "Yologate"}[entry.by]
    return who_words(entry.via)


def who_words(via: str) -> str:
    return {
        "window": tr("You, in the window"),
        "dialog": tr("You, in the dialog"),
        "tray": tr("You, from the tray"),
        "hotkey": tr("You, by hotkey"),
        "terminal": tr("You, in a terminal"),
        "web": tr("You, in the web chat"),
        "": tr("You"),
    }.get(via) or tr(
        "You, through {surface}", surface=chat.chat_title(via) if (chat := chat_feature(via)) else one_line(via, 30)
    )


def answer_words(answered: Answered) -> str:
    """What became of a request, and in which front end."""
    return {
        "approved": tr("Allowed · {who}", who=who_words(answered.via)),
        "denied": tr("Refused · {who}", who=who_words(answered.via)),
        "expired": tr("Expired: nobody answered in time"),
        "cancelled": tr("Withdrawn: it is no longer needed"),
    }[answered.outcome]


def action_name(entry: LogEntry) -> str:
    names = {"mode": tr("Mode"), "permission": tr("Permission"), "undo": tr("Undo"), "redo": tr("Redo")}
    return names.get(entry.tool, entry.tool)
