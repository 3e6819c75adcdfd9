"""Effects as lines for a person to read. Lines are made as they are wanted, so a huge list costs nothing unseen."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from yologate.protocol.effects import Effect
from yologate.text.formatting import one_line, visible
from yologate.text.translation import tr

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
