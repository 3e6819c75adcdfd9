"""What a click or a key in another application may do. Only what is known to be harmless has no effect."""

import functools
import re
import shlex
import tomllib
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal

import msgspec

from yologate.features.desktop.controls import FIELDS, Control, ControlStep, OwnInterfaces, Window
from yologate.platform.folders import RESOURCES
from yologate.protocol.effects import Effect, Kind
from yologate.text.formatting import one_line
from yologate.text.translation import tr

MAX_NAME, MAX_SHOWN = 60, 10_000

# A click on one of these only opens or shows something.
_OPENING = ("menu", "tab", "combo box")
_CHOICES = ("check box", "radio button", "option")
# The keys that move about elsewhere change what is chosen in these.
_STEPPED = ("radio button", "combo box", "option", "slider")
# A browser adds its own name to a page's title. A path through the default workspace is not ours.
_OUR_TITLE = re.compile(r"(?<![/\\\w])Yologate(?![/\\\w]|\.\w)")
_OUR_COMMAND = re.compile(r"(?<![\w.-])yologate(?![\w/\\-])")
_OUR_PROGRAM = re.compile(r"yologate(\.\w+)?", re.IGNORECASE)


class ControlRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    # "none" lets it through, and "context" takes the kind from what else the window says.
    kind: Kind | Literal["none", "context"]
    reason: str
    words: tuple[str, ...]
    match: tuple[str, ...]
    not_match: tuple[str, ...]
    # The words are patterns for the whole text, with * for anything.
    whole: bool = False

    def fits(self, text: str) -> bool:
        text = _plain(text)
        if self.whole:
            return any(fnmatchcase(text, word) for word in self.words)
        return _anywhere(self.words).search(text) is not None


Topic = Literal["labels", "keys", "applications", "fields"]


@functools.cache
def rules(topic: Topic) -> list[ControlRule]:
    text = (RESOURCES / "controls" / f"{topic}.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text)["rule"], list[ControlRule])


@functools.cache
def _anywhere(words: tuple[str, ...]) -> re.Pattern[str]:
    """Korean, Chinese and Japanese put no space at the end of a word."""
    return re.compile("|".join(rf"(?<![a-z]){re.escape(it)}(?![a-z])" if it.isascii() else it for it in words))


def _plain(text: str) -> str:
    """Without case, invisible characters, the marks of a shortcut letter or a closing ellipsis."""
    text = "".join(it for it in unicodedata.normalize("NFKC", text) if unicodedata.category(it) != "Cf")
    text = re.sub(r"\([_&]?\w\)|^_|&(?=\w)", "", text.casefold())
    return " ".join(text.split()).removesuffix("...").strip()


def _first(topic: Topic, *texts: str) -> ControlRule | None:
    """Each file has its most telling rules first."""
    return next((rule for rule in rules(topic) if any(map(rule.fits, texts))), None)


def _named(topic: Topic, name: str) -> ControlRule:
    return next(rule for rule in rules(topic) if rule.name == name)


def _application_rule(window: Window) -> ControlRule | None:
    return _first("applications", window.application, re.split(r"[/\\]", window.program)[-1].removesuffix(".exe"))


def _leads_to_us(text: str, own: OwnInterfaces) -> bool:
    return any(folder in text for folder in own.folders) or any(re.search(rf":0*{it}(?!\d)", text) for it in own.ports)


def _tampering(target: str) -> Effect:
    return Effect("tamper", target, tr("The assistant can never operate Yologate itself."))


def refusal(window: Window, own: OwnInterfaces, controls: Sequence[Control] = ()) -> Effect | None:
    """Why a window may be neither seen nor operated."""
    titles = [window.title, *(it.label for it in controls if it.role == "document")]
    is_ours = window.pid in own.processes or _OUR_PROGRAM.fullmatch(window.application)
    if is_ours or any(_OUR_TITLE.search(it) or _leads_to_us(it, own) for it in titles):
        return _tampering(window.application)
    rule = _named("applications", "desktop") if window.kind == "desktop" else _application_rule(window)
    return Effect("tamper", window.application, tr(rule.reason)) if rule and rule.kind == "tamper" else None


def allowance(window: Window) -> list[Effect]:
    """What it means to let the assistant into an application."""
    headline = tr("Let the assistant see and operate {application}", application=one_line(window.application, MAX_NAME))
    reason = tr(
        "Until this task ends, it can look at its windows and type into their fields. Undo cannot take that back."
    )
    effects = [Effect("control", window.owner, reason, headline=headline)]
    if (rule := _application_rule(window)) and rule.kind == "secret":
        effects.append(Effect("secret", window.owner, tr(rule.reason)))
    return effects


def is_password(control: Control) -> bool:
    """Also one whose content the user has chosen to show."""
    return control.role == "password" or (control.role == "field" and _named("fields", "password").fits(control.label))


def launching(command: Sequence[str], own: OwnInterfaces) -> Effect:
    line, name = shlex.join(command), re.split(r"[/\\]", command[0])[-1]
    if _OUR_PROGRAM.fullmatch(name) or _OUR_COMMAND.search(line) or _leads_to_us(line, own):
        return _tampering(line)
    reason = tr("The program runs outside containment, with all your rights.")
    return Effect("system", line, reason, headline=tr("Launch {program}", program=one_line(name, MAX_NAME)))


def _is_way_to_us(step: ControlStep, own: OwnInterfaces) -> bool:
    target = step.target
    if step.verb != "type":
        return target is not None and bool(_OUR_TITLE.search(target.label) or _leads_to_us(target.label, own))
    # An address can be typed in pieces.
    typed = (target.value if target and not target.is_multiline and not step.replaces else "") + step.text
    return _leads_to_us(typed, own) or (_is_terminal(step) and bool(_OUR_COMMAND.search(typed)))


def effect_of(step: ControlStep, own: OwnInterfaces) -> Effect | None:
    """None for a step that the allowance covers."""
    window = step.window
    if _is_way_to_us(step, own):
        return _tampering(window.application)
    why = {"click": _click, "point": _click, "type": _typing, "press": _keys}[step.verb](step)
    if why is None:
        return None
    filled = [it for it in step.controls if it.role in ("field", "combo box") and it.value]
    filled.sort(key=lambda it: (it.box.y, it.box.x))
    return Effect(
        why[0],
        f"{window.application}: {window.title}",
        why[1],
        text=step.text if step.verb == "type" else "",
        fields=tuple((it.label or tr("Field"), _clipped(it.value)) for it in filled),
        headline=_headline(step),
    )


def _clipped(value: str) -> str:
    more = len(value) - MAX_SHOWN
    return value if more <= 0 else value[:MAX_SHOWN] + " " + tr("(and {count} more characters)", count=f"{more:,}")


def _headline(step: ControlStep) -> str:
    application = one_line(step.window.application, MAX_NAME)
    if step.verb == "type":
        return tr("Type into {application}", application=application)
    if step.verb == "press":
        return tr("Press {keys} in {application}", keys=step.text, application=application)
    if step.target and step.target.label:
        label = one_line(step.target.name, MAX_NAME)
        return tr("Click “{label}” in {application}", label=label, application=application)
    return tr("Click the marked spot in {application}", application=application)


Why = tuple[Kind, str]


def _why(rule: ControlRule, step: ControlStep) -> Why | None:
    if rule.kind == "none":
        return None
    if rule.kind != "context":
        return rule.kind, tr(rule.reason)
    # In a dialog, "OK" means what the dialog says. Elsewhere, Enter does what a Send button would.
    if step.window.kind == "dialog":
        said = _first("labels", step.window.title, *(it.label for it in step.controls if it.role in ("text", "button")))
    else:
        sending = _named("labels", "send")
        said = sending if any(it.role == "button" and sending.fits(it.label) for it in step.controls) else None
    return (said.kind if said and said.kind not in ("none", "context") else "form"), tr(rule.reason)


def _is_terminal(step: ControlStep) -> bool:
    target, rule = step.target, _application_rule(step.window)
    if target and target.role in FIELDS:
        return _named("fields", "terminal").fits(target.label) or rule is _named("applications", "terminal")
    return rule is _named("applications", "terminal") or any(it.role == "terminal" for it in step.controls)


def _choice(step: ControlStep) -> Why | None:
    """In a form it waits for OK. A web page has such buttons beside boxes that do not."""
    submit = _named("labels", "submit")
    is_form = any(it.role == "button" and submit.fits(it.label) for it in step.controls)
    if is_form and all(it.role != "document" for it in step.controls):
        return None
    return "form", tr("This choice may take effect at once, and send or change something.")


def _click(step: ControlStep) -> Why | None:
    target = step.target
    is_direct = step.verb == "click"
    if target and is_direct and target.role in FIELDS:
        return None
    if not target or not _plain(target.label):
        if target and is_direct and target.role == "combo box":
            return None
        return "form", tr("Nothing says what a click there does, so it may send, submit or delete something.")
    rule = _first("labels", target.label)
    # "Bold" is harmless, but not in a menu called "Send".
    if (not rule or rule.kind == "none") and (above := _first("labels", *target.path)) and above.kind != "none":
        rule = above
    if rule and rule.kind != "none":
        return _why(rule, step)
    if is_direct and target.role in _CHOICES and not rule:
        return _choice(step)
    is_harmless = rule and target.role in ("button", "menu item", "switch", *_CHOICES)
    if is_direct and (target.role in _OPENING or is_harmless):
        return None
    return "form", tr("What this click does is not known, so it may send, submit or delete something.")


def _typing(step: ControlStep) -> Why | None:
    target = step.target
    if _is_terminal(step):
        return _why(_named("applications", "terminal"), step)
    # Lines are put straight into a document with no key pressed. A chat box may watch for a last one all the same.
    takes_lines = target is not None and target.role == "field" and target.is_multiline and target.is_direct
    if step.text.endswith("\n") or ("\n" in step.text and not takes_lines):
        return _why(_named("keys", "enter"), step)
    if not target or target.role not in FIELDS or ("\t" in step.text and not target.is_direct):
        return "form", tr("These keys may not go into a field, and could press a button or a shortcut.")
    types_over = step.replaces or (target.has_selection and not target.is_direct)
    if target.is_multiline and target.value.strip() and types_over:
        return "overwrite", tr("It replaces text that is already there.")
    return None


def _keys(step: ControlStep) -> Why | None:
    rule, target = _first("keys", step.text), step.target
    if rule and rule.kind == "tamper":
        return _why(rule, step)
    if _is_terminal(step):
        return _why(_named("applications", "terminal"), step)
    in_field = target is not None and target.role in FIELDS and not (target.is_multiline and target.has_selection)
    if in_field and (len(step.text) == 1 or step.text in ("Space", "Backspace", "Del")):
        return None
    if target and target.role not in FIELDS and step.text in ("Space", "Return"):
        pressed = _click(msgspec.structs.replace(step, verb="click"))
        if step.text == "Space" or (pressed and pressed[0] != "form"):
            return pressed
    if rule and rule.kind == "none" and target and target.role in _STEPPED and not step.text.endswith(("Tab", "Esc")):
        return _choice(step)
    if rule:
        return _why(rule, step)
    return "form", tr("What these keys do is not known, so they may send, submit or delete something.")
