"""`status`, `log`, `timeline` and `doctor`."""

import contextlib
import time
import unicodedata
from collections.abc import Sequence

from yologate.frontends.cli.output import clock, print_json, show
from yologate.frontends.cli.startup import Application
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.policy.wording import action_name, decider_words, status_word
from yologate.protocol.commands import GetOverview
from yologate.protocol.records import Check, LogPage, Step
from yologate.text.formatting import one_line
from yologate.text.translation import tr

EVERY_ONE = -1


def _padded(text: str, cells: int) -> str:
    """A Korean or Chinese character takes two cells."""
    return text.ljust(cells - sum(unicodedata.east_asian_width(character) in "WF" for character in text))


def show_status(app: Application, as_json: bool) -> None:
    overview = None
    if connection := dial():
        with contextlib.closing(SocketLink(connection)) as link:
            overview = link.send(GetOverview(EVERY_ONE)).result()
    conversations = overview.conversations if overview else app.stored_conversations()
    waiting = {ask.conversation for ask in overview.pending} if overview else set()
    if as_json:
        listed = [
            {
                "id": it.id,
                "assistantCore": {"autoApproveTools": it.yolo},
                "title": it.title,
                "workspace": it.workspace,
                "folders": it.folders,
                "yolo_until": it.yolo_until,
                "model": it.model,
                "busy": it.busy,
                "waiting": it.id in waiting,
            }
            for it in conversations
        ]
        print_json({"running": overview is not None, "pid": overview and overview.pid, "conversations": listed})
        return
    show(tr("Yologate is running (process {pid}).", pid=overview.pid) if overview else tr("Yologate is not running."))
    width = max((len(it.id) for it in conversations), default=0)
    for it in conversations:
        notes = [
            one_line(it.model),
            tr("{minutes} min left", minutes=f"{(it.yolo_until - time.time()) / 60:.0f}") if it.yolo_until else "",
            tr("for this task") if it.yolo_for_task else "",
            tr("waiting for you") if it.id in waiting else tr("working") if it.busy else "",
        ]
        state = f"  [{', '.join(filter(None, notes))}]" if any(notes) else ""
        line = f"{tr('Yolo') if it.yolo else tr('Safe')}  {it.id:{width}}  {one_line(it.workspace)}  {it.title}{state}"
        show(line, "yellow" if it.yolo else None)


def show_log(page: LogPage) -> None:
    for entry in reversed(page.entries):
        status, who = _padded(status_word(entry.status), 11), _padded(decider_words(entry), 18)
        what = f"{action_name(entry)} {one_line(entry.summary, 120)}"
        headline = f"  → {entry.headline}" if entry.headline else ""
        show(f"{clock(entry.time)}  {entry.conversation}  {status}  {who}  {what}{headline}")
    show(tr("Questions that yolo saved: {count}", count=f"{page.questions_saved:,}"), dim=True)


def show_timeline(steps: Sequence[Step]) -> None:
    for step in reversed(steps):
        more = ", …" if step.count > len(step.paths) else ""
        mark = f"  [{tr('undone')}]" if step.undone else ""
        paths = one_line(", ".join(step.paths))
        show(f"{step.id:5}  {clock(step.time)}  {one_line(step.summary, 80)}  → {paths}{more}{mark}", dim=step.undone)
    if not steps:
        show(tr("Nothing has landed in this folder."))


def show_checks(checks: Sequence[Check]) -> None:
    for check in checks:
        mark = _padded(tr("ok") if check.ok else tr("NO"), 3)
        show(f"{mark} {check.name}: {check.detail}", None if check.ok else "red")
        if check.remedy:
            show(f"    {check.remedy}", dim=check.ok)
