"""An agent's settings files: read as users save them, and changed no more than is needed."""

import contextlib
import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from yologate.features.agents.hooks.json_text import JsonText
from yologate.platform.atomic_write import replace_file
from yologate.protocol.agent_commands import runs_our_hook
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

BOM = "\ufeff"


@contextlib.contextmanager
def errors_about(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
        raise YologateError(tr("{path} cannot be used: {cause}", path=path, cause=_cause(error))) from error


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return tr("Line {line} is not plain JSON, which has no comments or trailing commas.", line=error.lineno)
    return str(error) if isinstance(error, OSError | ValueError) else tr("A setting in it has the wrong kind of value.")


class SettingsText:
    def __init__(self, path: Path) -> None:
        self.path = path
        with errors_about(path):
            saved = path.read_bytes().decode() if path.exists() else ""
        self.text, self.bom = saved.removeprefix(BOM), BOM if saved.startswith(BOM) else ""
        self._saved = saved

    def check_writable(self) -> None:
        """Replacing a file would work whatever its permissions."""
        if self.path.exists() and not self.path.stat().st_mode & stat.S_IWUSR:
            raise YologateError(tr("{path} is read-only, so it was left as it is.", path=self.path))

    def save(self, text: str) -> None:
        """All or nothing, through a link, and with the file's permissions. No text means no file."""
        if self.bom + text == self._saved:
            return
        with errors_about(self.path):
            self.check_writable()
            if not text and not self.path.is_symlink():
                self.path.unlink()
                return
            target = Path(os.path.realpath(self.path))
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(target, (self.bom + text).encode())


class HookEntry(NamedTuple):
    event: str
    place: int
    within: int
    group: dict[str, Any]


def is_our_hook(handler: object) -> bool:
    return isinstance(handler, dict) and runs_our_hook(str(handler.get("command")))


class HookFile:
    """JSON whose `hooks` object has, for each event, a list of groups of handlers."""

    def __init__(self, path: Path) -> None:
        self.saved = SettingsText(path)
        with errors_about(path):
            self._json = JsonText(self.saved.text if self.saved.text.strip() else "{}\n")
            self.settings: dict[str, Any] = self._json.value
            self.handlers()

    def handlers(self) -> list[HookEntry]:
        return [
            HookEntry(event, place, within, group)
            for event, groups in (self._json.value.get("hooks") or {}).items()
            for place, group in enumerate(groups)
            for within in range(len(group.get("hooks", ())))
        ]

    def ours(self) -> list[HookEntry]:
        return [it for it in self.handlers() if is_our_hook(it.group["hooks"][it.within])]

    def set_ours(self, wanted: dict[str, dict[str, Any]]) -> None:
        """Those that are there already keep their place."""
        missing = dict(wanted)
        with errors_about(self.saved.path):
            for found in reversed(self.ours()):
                if found.group == missing.get(found.event):
                    del missing[found.event]
                else:
                    self._remove(["hooks", found.event, found.place, "hooks", found.within])
            for event, group in missing.items():
                self._add(event, group)

    def _remove(self, place: list[str | int]) -> None:
        """With whatever held nothing else."""
        holders = [self._json.value]
        for key in place[:-1]:
            holders.append(holders[-1][key])
        # A group's matcher is no reason to keep it.
        while len(place) > 1 and (len(holders[len(place) - 1]) == 1 or len(place) == 4):
            place = place[:-1]
        self._json.remove(place)

    def _add(self, event: str, group: dict[str, Any]) -> None:
        settings = self._json.value
        if "hooks" not in settings:
            self._json.append([], {event: [group]}, "hooks")
        elif not settings["hooks"]:
            self._json.replace(["hooks"], {event: [group]})
        elif event not in settings["hooks"]:
            self._json.append(["hooks"], [group], event)
        else:
            self._json.append(["hooks", event], group)

    def save(self) -> None:
        self.saved.save(self.saved.text if self._json.value == self.settings else self._json.text)
