"""What the model can choose to do, how that is explained to it, and the schema of its choice."""

import functools
import itertools
import json
import posixpath
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from typing import Any

import msgspec
from msgspec import Struct

from yologate.platform.folders import RESOURCES
from yologate.protocol.model import Prompt

MAX_PATHS = 6
MAX_THOUGHT = 300

REPLY, SHELL = "reply", "bash"

TEXT: dict[str, Any] = {"type": "string"}
_UNLISTED_PATH = re.compile(r"""(?:^|[\s"'`/])(?:~|\.[\w.]+|\w:)?[/\\]\S""")
_ADDRESS = re.compile(r"https?://|\w\.[a-z]{2,}/|\bwww\.|\w\.(?:com|org|net|io|cn|kr)\b")
_FILE_NAME = re.compile(r"\w[\w-]*\.(?:txt|md|csv|tsv|xlsx|docx|json|zip|py|sh|html)(?![a-z0-9])")
_INSTRUCTIONS = """\
At each step, answer with one JSON object. First "thought": one short English sentence on what is to be done next. \
Then "do", which is one of:
{choices}
- "reply": talk to the user, when the task is done, or when the answer is written in a file that you were shown
Never calculate in your head. After your choice you are asked for its details, in the form that is named then.

Examples, from other folders:
{examples}
User: thanks!
{{"thought": "Now answer the user.", "do": "reply"}}"""


class CodeBlock(Struct, frozen=True):
    parameter: str
    language: str


class Override(Struct, frozen=True):
    """Its thought is right more often than its choice. With these words in it, it has to choose again."""

    words: str
    instead_of: tuple[str, ...]


class ActionChoice(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    tool: str
    about: str
    fields: tuple[str, ...] = ()
    # Its path is that of an existing file, with one of these endings; "" is any.
    endings: tuple[str, ...] = ()
    block: CodeBlock | None = None
    # The arguments of each of several calls. What they name is asked for, but `parent` is the source's folder.
    each: dict[str, str] = {}
    # Without these words in its thought, it has taken the nearest choice for want of a right one, and gets the shell.
    needs: str = ""
    instruction: str = ""
    # Slips that it makes in its code block: a pattern, and what takes its place.
    corrections: tuple[tuple[str, str], ...] = ()
    # Its call shows whether a mend has worked, so it is made again after each edit until it succeeds.
    checks: bool = False
    # It is not offered for a mere question, whose answer it would go on to act upon.
    changes_files: bool = False
    # What can be chosen, besides itself, while its failure is not mended.
    then: tuple[str, ...] = ()
    overrides: tuple[Override, ...] = ()
    examples: tuple[dict[str, Any], ...] = ()


@functools.cache
def all_choices() -> dict[str, ActionChoice]:
    listed = tomllib.loads((RESOURCES / "small-models.toml").read_text(encoding="utf-8"))["choices"]
    return {choice.name: choice for choice in msgspec.convert(listed, list[ActionChoice])}


def offered(prompt: Prompt) -> list[ActionChoice]:
    names = {tool.name for tool in prompt.tools}
    return [choice for choice in all_choices().values() if choice.tool in names]


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def instructions(choices: Sequence[ActionChoice]) -> str:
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


def existing(prompt: Prompt, task: str, endings: tuple[str, ...] = ("",), with_groups: bool = False) -> dict[str, Any]:
    """The schema of a path. It invents paths, so it is held to the real ones. Groups are folders and patterns."""
    # One outside the workspace, or in a hidden folder, is not among them.
    if prompt.files is None or _UNLISTED_PATH.search(task):
        return TEXT
    paths = [PurePosixPath(name) for name in prompt.files if name.lower().endswith(endings)]
    patterns = Counter(path.parent / f"*{path.suffix}" for path in paths if path.suffix)
    folders = [folder for path in paths for folder in path.parents[:-1]]
    in_subfolders = {
        folder / "**" / pattern.name
        for pattern, other in itertools.combinations(patterns, 2)
        if pattern.name == other.name
        and (folder := PurePosixPath(posixpath.commonpath([pattern.parent, other.parent]))).parts
    }
    named = (
        [*sorted(in_subfolders), *(it for it, count in patterns.items() if count > 1), *paths, *folders]
        if with_groups
        else paths
    )
    return {"enum": list(dict.fromkeys(map(str, named)))}


def _fields(choice: ActionChoice, prompt: Prompt, task: str) -> dict[str, Any] | None:
    """None if there is no file or address that it could apply to."""
    path = existing(prompt, task, choice.endings) if choice.endings else TEXT
    if path.get("enum") == [] or (
        "url" in choice.fields and not any(_ADDRESS.search(it.text) for it in prompt.messages)
    ):
        return None
    forms = {"path": path, "paths": list_of(path, MAX_PATHS)}
    return {name: forms.get(name, TEXT) for name in choice.fields}


def yet_to_be_made(prompt: Prompt, task: str) -> list[str]:
    """The files that the task names, which neither exist nor have been listed."""
    if prompt.files is None or _UNLISTED_PATH.search(task):
        return []
    listed = (line for message in prompt.messages if message.topics for line in message.text.splitlines())
    known = {PurePosixPath(name.lower()).name for name in (*prompt.files, *listed) if _FILE_NAME.search(name)}
    # Chinese and Korean words join a name with no space, and a name may hold spaces.
    named = _FILE_NAME.findall(task)
    return [name for name in named if not any(name.lower().endswith(it) or it.endswith(name.lower()) for it in known)]


def as_named(path: str, prompt: Prompt, task: str) -> str:
    """It translates the name that the user gave a new file."""
    wanted = [name for name in yet_to_be_made(prompt, task) if name.endswith(PurePosixPath(path).suffix)]
    return wanted[0] if len(wanted) == 1 and PurePosixPath(path).name.lower() not in task.lower() else path


def meant(prompt: Prompt, task: str, answer: dict[str, Any]) -> str:
    """The choice that the answer's thought calls for, where it has made another."""
    # Its thought often leaves out the file that is to be made.
    said = " ".join([str(answer.get("thought")), *(f"Save as {name}." for name in yet_to_be_made(prompt, task))])
    said += f"\n{task}"
    for choice in offered(prompt):
        fitting = (it for it in choice.overrides if answer.get("do") in it.instead_of)
        if (
            any(re.search(it.words, said, re.IGNORECASE) for it in fitting)
            and _fields(choice, prompt, task) is not None
        ):
            return choice.name
    chosen = all_choices().get(str(answer.get("do")))
    return SHELL if chosen and not re.search(chosen.needs, said, re.IGNORECASE) else ""


def schema(prompt: Prompt, task: str, among: Collection[str]) -> dict[str, Any]:
    """`among` names the choices that are open. A further tool is open where `extras` is."""
    thought = TEXT | {"maxLength": MAX_THOUGHT}
    found = {it.name: _fields(it, prompt, task) for it in offered(prompt) if it.name in among}
    found |= {it.name: {"arguments": it.parameters} for it in prompt.further_tools if {"extras", it.name} & {*among}}
    forms = [object_of(thought=thought, do={"const": name}, **it) for name, it in found.items() if it is not None]
    return {"anyOf": forms + [object_of(thought=thought, do={"const": REPLY})] * (REPLY in among or not forms)}
