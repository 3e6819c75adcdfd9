"""What the model can choose to do, how that is explained to it, and the schema of its choice."""

import functools
import json
import re
import tomllib
from collections.abc import Collection, Sequence
from typing import Any, Literal

import msgspec
from msgspec import Struct

from yologate.host.folders import RESOURCES
from yologate.protocol.model import Prompt

MAX_PATHS = 6
MAX_THOUGHT = 300

REPLY = "reply"

Allowed = Literal["act", "reply", "either"]

TEXT: dict[str, Any] = {"type": "string"}
_UNLISTED_PATH = re.compile(r"""(?:^|[\s"'`/])(?:~|\.[\w.]+|\w:)?[/\\]\S""")
_INSTRUCTIONS = """\
At each step, answer with one JSON object. First "thought": one short English sentence on what is to be done next. \
Then "do", which is one of:
{choices}
- "reply": talk to the user, when the task is done, or when the answer is written in a file that you were shown
Never calculate in your head. After your choice you are asked for its details, in the form that is named then.

Examples, from other folders:
{examples}
User: thanks!
{{"thought": "Nothing is to be done.", "do": "reply"}}"""


class Block(Struct, frozen=True):
    parameter: str
    language: str


class Choice(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    tool: str
    about: str
    fields: tuple[str, ...] = ()
    # Its path is that of an existing file, with one of these endings; "" is any.
    endings: tuple[str, ...] = ()
    block: Block | None = None
    # The parameters of each of several calls, to be asked for by themselves in JSON.
    each: tuple[str, ...] = ()
    instruction: str = ""
    # Its call shows whether a mend has worked, so it is made again after each edit until it succeeds.
    checks: bool = False
    # It can be chosen straight after a failure.
    mends: bool = False
    examples: tuple[dict[str, Any], ...] = ()


@functools.cache
def all_choices() -> dict[str, Choice]:
    listed = tomllib.loads((RESOURCES / "small-models.toml").read_text(encoding="utf-8"))["choices"]
    return {choice.name: choice for choice in msgspec.convert(listed, list[Choice])}


def offered(prompt: Prompt) -> list[Choice]:
    names = {tool.name for tool in prompt.tools}
    return [choice for choice in all_choices().values() if choice.tool in names]


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def instructions(choices: Sequence[Choice]) -> str:
    examples = (
        f"User: {it['said']}\n"
        + as_json({"thought": it["thought"], "do": choice.name} | {name: it[name] for name in choice.fields})
        for choice in choices
        for it in choice.examples
    )
    listed = (f'- "{choice.name}": {choice.about}' for choice in choices)
    return _INSTRUCTIONS.format(choices="\n".join(listed), examples="\n".join(examples))


def object_of(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def list_of(item: dict[str, Any], most: int = 0) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": 1} | ({"maxItems": most} if most else {})


def _fields(choice: Choice, prompt: Prompt, task: str) -> dict[str, Any] | None:
    """None if there is no file that it could apply to. The model invents paths, so it is held to the real ones."""
    path: dict[str, Any] = TEXT
    # One outside the workspace, or in a hidden folder, is not among them.
    if choice.endings and prompt.files is not None and not _UNLISTED_PATH.search(task):
        if not (names := [name for name in prompt.files if name.lower().endswith(choice.endings)]):
            return None
        path = {"enum": names}
    forms = {"path": path, "paths": list_of(path, MAX_PATHS)}
    return {name: forms.get(name, TEXT) for name in choice.fields}


def schema(prompt: Prompt, task: str, allowed: Allowed, chosen: Collection[str]) -> dict[str, Any]:
    thought = TEXT | {"maxLength": MAX_THOUGHT}
    # Made to act when it would rather give up, it does anything at all.
    fitting = (it for it in offered(prompt) if allowed != "act" or it.mends or it.name in chosen)
    found = {it.name: _fields(it, prompt, task) for it in fitting}
    found |= {it.name: {"arguments": it.parameters} for it in prompt.further_tools}
    forms = [object_of(thought=thought, do={"const": name}, **it) for name, it in found.items() if it is not None]
    reply = object_of(thought=thought, do={"const": REPLY})
    return {"anyOf": forms if forms and allowed == "act" else [*forms, reply]}
