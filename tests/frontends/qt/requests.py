"""Requests as the runtime would put them."""

import time

from yologate.protocol.effects import ROUTINE_KINDS, Effect, boundary_kinds
from yologate.protocol.events import Ask, AskedCall

DIFF = "--- a/app.py\n+++ b/app.py\n@@ -1,3 +1,3 @@\n import sys\n-print('hello')\n+print('hello', sys.argv[1])\n"


def call(id, tool, summary, headline, *effects):
    return AskedCall(id, tool, summary, headline, list(effects))


def deletion(id="c1", count=14):
    files = tuple(f"notes/day-{number:02}.md" for number in range(count))
    effect = Effect("delete", "notes/", "The folder and all in it would go.", files=files, size=48_200, undoable=True)
    return call(id, "shell", "rm -r notes", f"Delete {count} files in notes/", effect)


def edit(id="c2"):
    return call(id, "edit_file", "app.py", "Edit app.py", Effect("edit", "app.py", diff=DIFF, undoable=True))


def message(id="c3", text="The report is ready.\nIt is in the shared folder."):
    return call(id, "send_message", "team", "Send a message to team", Effect("message", "team", text=text))


def form(id="c4"):
    url = "https://example.com/sign-up"
    effect = Effect("form", url, fields=(("email", "me@example.com"), ("plan", "yearly")))
    return call(id, "submit_form", url, "Submit a form to example.com", effect)


def request(*calls, **changes):
    effects = [effect for each in calls for effect in each.effects]
    routine = bool(calls) and all(effect.kind in ROUTINE_KINDS for effect in effects)
    headline = calls[0].headline if calls else "Go on with this task?"
    fields = {
        "conversation": "one",
        "id": "r1",
        "kinds": boundary_kinds(effects),
        "calls": list(calls),
        "routine": routine,
        "headline": headline,
        "action": " ".join(headline.split()[:3]),
        "title": "Tidy my notes",
        "workspace": "/home/user/Yologate",
        "expires": time.time() + 600,
        "offers": ["task", "yolo"] if routine else [],
    }
    return Ask(**fields | changes)
