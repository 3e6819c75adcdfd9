"""Effects as lines for a person to read. Lines are made as they are wanted, so a huge list costs nothing unseen."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from yologate.protocol.effects import ROUTINE_KINDS, Effect, Kind
from yologate.protocol.events import Ask
from yologate.text.formatting import one_line, size_text, visible
from yologate.text.translation import tr, tr_count

Look = Literal["plain", "heading", "muted", "added", "removed"]
_DIFF_LOOKS: dict[str, Look] = {"+": "added", "-": "removed", "@": "muted", "\\": "muted"}


class EffectLine(NamedTuple):
    # Already made visible.
    text: str
    look: Look = "plain"


def text_lines(text: str) -> Iterator[EffectLine]:
    for line in text.removesuffix("\n").split("\n") if text else ():
        yield EffectLine(visible(line.removesuffix("\r")))


def diff_lines(diff: str) -> Iterator[EffectLine]:
    """A unified diff without its two file headers, which inside a hunk would be ordinary changes."""
    for number, (text, _) in enumerate(text_lines(diff)):
        if number > 1 or not text.startswith(("--- ", "+++ ")[number]) or not diff.startswith("--- "):
            yield EffectLine(text, _DIFF_LOOKS.get(text[:1], "plain"))


def shared_reason(effects: Sequence[Effect]) -> str:
    """The reason that all of these give, if they give the same."""
    return effects[0].reason if all(effect.reason == effects[0].reason for effect in effects) else ""


def loss_text(effects: Sequence[Effect]) -> str:
    """As in "14 files, 1.2 MB"; empty where no file would be lost."""
    count, size = len({file for effect in effects for file in effect.files}), sum(effect.size for effect in effects)
    return tr_count(count, "{count} file, {size}", "{count} files, {size}", size=size_text(size)) if count else ""


def _heading(effect: Effect) -> str:
    if effect.kind == "message" and not effect.headline:
        return tr("To: {recipient}", recipient=effect.target)
    return f"{effect.source} → {effect.target}" if effect.source else effect.target


def effect_lines(effects: Sequence[Effect], shown: str) -> Iterator[EffectLine]:
    """All that there is to know of these, but for their shared reason and a lone target that is `shown` already."""
    with_reasons = not shared_reason(effects)
    for effect in effects:
        heading = _heading(effect)
        files = () if effect.files == (effect.target,) else effect.files
        if heading and (len(effects) > 1 or heading != shown):
            has_more = files or effect.diff or effect.text or effect.fields
            yield EffectLine(one_line(heading), "heading" if has_more else "plain")
        if with_reasons and effect.reason:
            yield EffectLine(one_line(effect.reason), "muted")
        for name, value in effect.fields:
            yield EffectLine(f"{one_line(name)}: {one_line(value)}")
        yield from text_lines(effect.text)
        yield from diff_lines(effect.diff)
        for file in files:
            yield EffectLine(one_line(file))


def kind_name(kind: Kind) -> str:
    return {
        "delete": tr("Deletes"),
        "overwrite": tr("Overwrites"),
        "message": tr("Sends"),
        "form": tr("Submits"),
        "publish": tr("Publishes"),
        "secret": tr("Secret"),
        "system": tr("System"),
        "create": tr("Creates"),
        "edit": tr("Edits"),
        "move": tr("Moves"),
        "run": tr("Runs"),
        "use": tr("Uses"),
        "tool": tr("Outside tool"),
        "control": tr("Operates"),
        "fetch": tr("Fetches"),
        "rule": tr("Your rule"),
        "no_undo": tr("No undo"),
    }.get(kind, tr("Not understood"))


def by_kind(effects: Sequence[Effect]) -> list[list[Effect]]:
    """Routine changes come last, so that they cannot bury the rest."""
    groups: dict[Kind, list[Effect]] = {}
    for effect in effects:
        groups.setdefault(effect.kind, []).append(effect)
    return sorted(groups.values(), key=lambda group: group[0].kind in ROUTINE_KINDS)


def why_it_asks(ask: Ask) -> str:
    if not ask.calls:
        return tr("Yolo pauses when a task runs long or repeats itself.")
    if ask.routine:
        return tr("Safe mode asks before every change.")
    return (
        tr("This needs your yes every time, even in yolo.") if ask.kinds else tr("This needs your yes, even in yolo.")
    )


def undo_sentence(ask: Ask) -> str:
    """Empty for a request with no effects."""
    if not (effects := [effect for call in ask.calls for effect in call.effects]):
        return ""
    can_undo = all(effect.undoable for effect in effects)
    return tr("Undo can take this back.") if can_undo else tr("Undo cannot take all of this back.")


def offer_name(offer: str) -> str:
    """The words on the button for one of `Ask.offers`."""
    return {
        "task": tr("Allow for this task"),
        "yolo": tr("Turn on yolo"),
        "remember": tr("Allow for this conversation"),
    }[offer]
