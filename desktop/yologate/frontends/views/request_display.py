"""What a request says and offers. The dialog, the web page, the terminal and the chats only draw this."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from yologate.platform.folders import shortened
from yologate.policy.effect_lines import EffectLine, effect_lines, shared_reason
from yologate.policy.verdict import is_other_folder
from yologate.policy.wording import describe_permission
from yologate.protocol.effects import BOUNDARY_KINDS, ROUTINE_KINDS, Effect, Kind, permissions_of
from yologate.protocol.events import Ask, AskedCall, Offer
from yologate.text.formatting import one_line, size_text
from yologate.text.translation import tr, tr_count

# Details start unfolded for this many calls; for routine calls, only where the batch is that short.
UNFOLDED_CALLS = 3
UNFOLDED_BOUNDARY_CALLS = 10

# How much undo can take back. Empty where there are no effects.
UndoCoverage = Literal["", "all", "part", "none"]


class EffectGroup(NamedTuple):
    """A call's effects of one kind."""

    name: str
    is_routine: bool
    reason: str
    # As in "14 files, 1.2 MB"; empty where no file would be lost.
    loss: str
    # Alone and with nothing to add, its name would only repeat the headline.
    needs_heading: bool
    effects: list[Effect]
    call_summary: str

    @property
    def heading(self) -> str:
        """As one line of plain text."""
        return " · ".join(filter(None, [self.name, self.loss, one_line(self.reason)]))

    def lines(self) -> Iterator[EffectLine]:
        return effect_lines(self.effects, self.call_summary)


class CallDisplay(NamedTuple):
    """One call, which can be ticked or left out."""

    call: AskedCall
    # A lone call does not repeat the request's headline.
    label: str
    needs_summary: bool
    is_unfolded: bool
    undo: UndoCoverage
    # Routine changes come last, so that they cannot bury the rest.
    groups: list[EffectGroup]


class RequestDisplay(NamedTuple):
    headline: str
    place: str
    calls: list[CallDisplay]
    why: str
    # The words on the button that allows every call.
    action: str
    is_routine: bool
    is_dangerous: bool
    # The words on each further button, by its `Answer.also`.
    offers: dict[Offer, str]
    # Beside the offer "project": a heading, what each permission lets happen, and where to take it back.
    project_terms: list[str]

    @property
    def typed_folder_offer(self) -> str:
        return tr("Or type “folder”: {offer}.", offer=self.offers["folder"])

    @property
    def typed_project_offer(self) -> str:
        return tr("Or type “project”: {offer}.", offer=self.offers["project"])

    @property
    def undo_sentence(self) -> str:
        if not (coverage := undo_coverage(self.calls)):
            return ""
        return tr("Undo can take this back.") if coverage == "all" else tr("Undo cannot take all of this back.")


def display_request(ask: Ask) -> RequestDisplay:
    folders = dict.fromkeys(shortened(it.folder) for call in ask.calls for it in call.effects if it.folder)
    names = {
        "folder": tr("Allow, and work in {folder} too", folder=", ".join(one_line(it) for it in folders)),
        "task": tr("Allow for this task"),
        "yolo": tr("Turn on yolo"),
        "remember": tr("Allow for this conversation"),
        "project": tr("Allow in this project from now on"),
    }
    offers = {offer: names[offer] for offer in ask.offers if offer in ("folder", "project") or not ask.kinds}
    place, action = f"{ask.title or ask.conversation}  ·  {ask.workspace}", ask.action or tr("Allow")
    calls, terms = [*_calls(ask)], _project_terms(ask) if "project" in offers else []
    return RequestDisplay(ask.headline, place, calls, _why(ask), action, ask.routine, bool(ask.kinds), offers, terms)


def _project_terms(ask: Ask) -> list[str]:
    permissions = permissions_of(effect for call in ask.calls for effect in call.effects)
    return [
        tr("If you allow it from now on, this will not ask in {project}:", project=one_line(shortened(ask.workspace))),
        *(f"• {describe_permission(permission, ask.workspace)}" for permission in permissions),
        tr("That holds only in yolo. Take it back in the window, under Settings → General."),
    ]


def undo_coverage(calls: Sequence[CallDisplay]) -> UndoCoverage:
    return _combined({it.undo for it in calls if it.undo})


def undo_badges() -> dict[UndoCoverage, tuple[str, str]]:
    """The words and the tone for each coverage."""
    return {
        "": ("", "muted"),
        "all": (tr("Undo can take this back"), "safe"),
        "part": (tr("Undo can take back only part"), "yolo"),
        "none": (tr("Undo cannot take this back"), "danger"),
    }


def _combined(coverages: set[UndoCoverage]) -> UndoCoverage:
    return "part" if len(coverages) > 1 else next(iter(coverages), "")


def _calls(ask: Ask) -> Iterator[CallDisplay]:
    is_alone, boundary_calls = len(ask.calls) == 1, 0
    for call in ask.calls:
        groups = list(_groups(call))
        is_boundary = not all(group.is_routine for group in groups)
        boundary_calls += is_boundary
        headline = ask.headline if is_alone else call.headline
        yield CallDisplay(
            call,
            label=call.tool if is_alone else headline,
            needs_summary=bool(call.summary) and (call.tool == "shell" or not headline.endswith(f" {call.summary}")),
            is_unfolded=len(ask.calls) <= UNFOLDED_CALLS or (is_boundary and boundary_calls <= UNFOLDED_BOUNDARY_CALLS),
            undo=_combined({"all" if effect.undoable else "none" for effect in call.effects}),
            groups=sorted(groups, key=lambda group: group.is_routine),
        )


def _groups(call: AskedCall) -> Iterator[EffectGroup]:
    by_kind: dict[Kind, list[Effect]] = {}
    for effect in call.effects:
        by_kind.setdefault(effect.kind, []).append(effect)
    for kind, effects in by_kind.items():
        reason, loss = shared_reason(effects), _loss(effects)
        needs_heading = len(by_kind) > 1 or bool(reason or loss)
        name = tr("Other folder") if all(map(is_other_folder, effects)) else _kind_name(kind)
        yield EffectGroup(name, kind in ROUTINE_KINDS, reason, loss, needs_heading, effects, call.summary)


def _loss(effects: Sequence[Effect]) -> str:
    count, size = len({file for effect in effects for file in effect.files}), sum(effect.size for effect in effects)
    return tr_count(count, "{count} file, {size}", "{count} files, {size}", size=size_text(size)) if count else ""


def _kind_name(kind: Kind) -> str:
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


def _why(ask: Ask) -> str:
    if not ask.calls:
        return tr("Yolo pauses when a task runs long or repeats itself.")
    if ask.routine:
        return tr("Safe mode asks before every change.")
    asking = [effect for call in ask.calls for effect in call.effects if effect.kind not in ROUTINE_KINDS]
    if all(effect.permission for effect in asking) and "project" not in ask.offers:
        # The project may have that permission already, and then yolo would not ask.
        return tr("In safe mode this needs your yes every time.")
    if "folder" in ask.offers or not any(it.kind in BOUNDARY_KINDS and not it.permission for it in asking):
        return tr("This needs your yes, even in yolo.")
    if any(effect.permission for effect in asking):
        return tr("Part of this needs your yes every time, even in yolo.")
    return tr("This needs your yes every time, even in yolo.")
