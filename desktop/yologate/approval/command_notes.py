"""What a command's run means for the model, beyond its output: the files that it changed, and those that it showed."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from yologate.policy.verdict import is_git_history
from yologate.protocol.effects import Effect
from yologate.text.formatting import one_line
from yologate.tools.excerpts import MAX_CHANGED_LINES, lines_now
from yologate.tools.path_suggestions import some
from yologate.tools.shown_ranges import GLIMPSE, Shown, digest_of
from yologate.workspace.changes import ChangeSet, FileView
from yologate.workspace.redaction import Redactor
from yologate.workspace.sensitive_paths import is_secret

MAX_NAMES = 8
MAX_COMPARED = 100
# Of all files together.
MAX_LINES = 12
MAX_SHOWN_BYTES = 4_000_000
MAX_NAMED_TEXT = 200_000

_VERBS = {"create": "created", "edit": "changed", "overwrite": "changed", "move": "moved", "delete": "deleted"}


def really_changed(effects: Sequence[Effect], changes: ChangeSet, root: Path) -> list[Effect]:
    """Without the files that were only saved again as they were."""
    views = changes.before, changes.after

    def is_same(path: Path) -> bool:
        modes = {status and status.st_mode for status in (view.lstat(path) for view in views)}
        return len(modes) == 1 and views[0].is_file(path) and views[0].fingerprint(path) == views[1].fingerprint(path)

    doubtful = [it for it in effects if it.kind == "edit" and not it.diff and not is_secret(it.target)]
    same = {it.target for it in doubtful[:MAX_COMPARED] if is_same(root / it.target)}
    return [it for it in effects if it.kind != "edit" or it.target not in same]


def changes_note(effects: Sequence[Effect], redactor: Redactor) -> str:
    """`effects` are those of a change set, which leave out caches and have no diff of a secret."""
    names: dict[str, dict[str, None]] = {verb: {} for verb in _VERBS.values()}
    lines: list[str] = []
    for effect in effects:
        if effect.kind in _VERBS and effect.target and not is_git_history(effect):
            name = one_line(f"{effect.source} to {effect.target}" if effect.kind == "move" else effect.target)
            names[_VERBS[effect.kind]][name] = None
            now = lines_now(redactor.redact(effect.diff).split("\n")[:-1]) if len(lines) < MAX_LINES else []
            if 0 < len(now) <= min(MAX_CHANGED_LINES, MAX_LINES - len(lines)) and effect.diff.count("\n") < 100:
                lines += [f"{one_line(effect.target)}:{line}" for line in now]
    told = "; ".join(f"{verb} {some(list(them), MAX_NAMES)}" for verb, them in names.items() if them)
    return redactor.redact("\n".join([f"[Files: {told}]", *lines])) if told else ""


def files_shown(output: str, named: Sequence[Path], view: FileView) -> Iterator[Shown]:
    """Those of the files that a command names which it printed, as `cat` does, or printed part of, as `head` does."""
    printed = output.strip()
    for path in named if printed else ():
        with contextlib.suppress(OSError):
            path = view.resolve(path)
            status = view.lstat(path)
            if status and view.is_file(path) and status.st_size <= MAX_SHOWN_BYTES:
                text = (data := view.real(path).read_bytes()).decode(errors="replace").strip()
                if text and text in output:
                    yield Shown(path, digest_of(data))
                elif f"\n{printed}\n" in f"\n{text}\n".replace("\r\n", "\n") or ("\n" in printed and printed in text):
                    yield Shown(path, digest_of(data), GLIMPSE)


def text_from_before(named: Sequence[Path], began: float) -> str:
    """Of the files that a command names and that are as they were before the conversation."""
    texts = []
    for path in named:
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_ctime < began:
                with path.open(errors="replace", encoding="utf-8") as file:
                    texts.append(file.read(MAX_NAMED_TEXT))
    return "\n".join(texts)
