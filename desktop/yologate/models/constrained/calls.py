"""From the model's choice to calls of the usual tools. Each argument is asked for in the form that it writes best."""

import itertools
import posixpath
import re
import shlex
from collections import Counter
from pathlib import PurePath, PurePosixPath
from typing import Any

from yologate.models.constrained.choices import (
    TEXT,
    ActionChoice,
    all_choices,
    as_named,
    existing,
    list_of,
    object_of,
    yet_to_be_made,
)
from yologate.models.constrained.exchange import StepExchange
from yologate.models.constrained.file_lists import in_a_safe_order, once_each, only_those_meant, with_new_ending
from yologate.protocol.model import Excerpt, ModelError, Prompt

# A tool's name and arguments.
Made = tuple[str, dict[str, Any]]

MAX_ITEMS = 12
MAX_NAMED = 30
MAX_MISQUOTED = 40
TABLE_LINES = 5

_WORKBOOKS, _DOCUMENTS = (".xlsx", ".xlsm"), (".docx", ".pptx")
_QUOTED = re.compile(r"(?<!\w)'([^']+)'")
_ADDING = re.compile(r"(?i)(add|append)\b")
_CELL = {"type": ["number", "string"]}
_NAME = TEXT | {"pattern": '^[^/"\\\\]+$'}
_ROWS = object_of(rows=list_of(list_of(_CELL)))
_REPLACEMENT = object_of(old=TEXT, new=TEXT)

_SHOWN = "This is from {path}:\n```\n{text}\n```\nTask: {task}\n"
_ASK_FOR_TABLE = 'Give the header and the rows, like {"rows": [[HEADER, HEADER], [CELL, CELL]]}.'
_ASK_FOR_CELLS = (
    'To change cells, answer like {"set": [{"row": NUMBER, "column": "HEADER", "value": NEW}]}. '
    'To add rows below, answer like {"rows": [[CELL, CELL]]}.'
)
_ASK_FOR_PART = 'Answer like {"old": "the words to replace, copied exactly", "new": "what replaces them"}.'
_OR_APPEND = ' To add at the end, answer like {"append": "the new lines"}.'
_OR_REMOVE = ' To take out whole lines, answer like {"remove": ["a line", "another line"]}.'
_UNCHANGED = "That is the same as before. Write it again, with this change made in it: {thought}"


def _is_whole(new: str, old: str) -> bool:
    """As opposed to the changed lines alone, a diff, or a command that would make the change."""
    before, after = (Counter(re.findall(r"\w+", text)) for text in (old, new))
    is_diff = all(line.startswith(("+", "-", "@", " ")) for line in new.splitlines()) and re.search(r"(?m)^\+", new)
    return not is_diff and 2 * (before & after).total() >= before.total()


def _same_at_start(one: str, other: str) -> int:
    return len(list(itertools.takewhile(bool, map(str.__eq__, one, other))))


def _as_in(text: str, old: str, new: str) -> dict[str, str]:
    """It misquotes what stands around its change, such as a full stop. That is left out until the rest is found."""
    before = _same_at_start(old, new)
    after = _same_at_start(old[before:][::-1], new[before:][::-1])
    for start, end in sorted(
        itertools.product(range(min(before, MAX_MISQUOTED) + 1), range(min(after, MAX_MISQUOTED) + 1)), key=sum
    ):
        if (part := old[start : len(old) - end]) in text:
            if text.count(part) == 1:
                return {"old": part, "new": new[start : len(new) - end]}
            break
    return {"old": old, "new": new}


def _ending(path: str) -> str:
    return PurePath(path).suffix.lower()


def _start_of_table(file: Excerpt) -> str:
    """Without a workbook's letters and row numbers, which it would take for columns."""
    lines = file.text.splitlines()
    if file.columns:
        lines = [found[1] for line in lines if (found := re.match(r"\| \d+ (\|.*)", line))]
    return "\n".join(lines[:TABLE_LINES])


def _copying(source: str, destination: str) -> dict[str, str]:
    is_folder = (
        destination.endswith("/") or "*" in source or (_ending(source) and "." not in PurePath(destination).name)
    )
    folder = destination if is_folder else posixpath.dirname(destination)
    sources = "*".join(shlex.quote(part) if part else "" for part in source.split("*"))
    making = f"mkdir -p -- {shlex.quote(folder)} && " if folder else ""
    return {"command": f"{making}cp -R -- {sources} {shlex.quote(destination)}"}


class CallWriter:
    def __init__(self, exchange: StepExchange, prompt: Prompt, thought: str) -> None:
        self._exchange, self._prompt = exchange, prompt
        self._task, self._thought = exchange.progress.task, thought
        # Of several files, it names some that need no change.
        self._is_only_file = True

    def _sources(self, with_groups: bool) -> dict[str, Any]:
        return existing(self._prompt, self._task, with_groups=with_groups)

    def _question(self, choice: ActionChoice, path: str = "", text: str = "") -> str:
        files = ", ".join(self._sources(bool(choice.each)).get("enum", ["see above"])[:MAX_NAMED])
        to_make = "".join(f"\nIt has to make the file {it}." for it in yet_to_be_made(self._prompt, self._task)[:1])
        thought = self._thought
        if choice.tool == "edit_file" and not self._task.isascii():
            # It would write its own translation of the user's words into the file.
            thought = _QUOTED.sub(lambda it: it[0] if it[1] in self._task + text else "what the task says", thought)
        return choice.instruction.format(
            task=self._task, files=files, thought=thought, to_make=to_make, path=path, text=text
        )

    async def calls(self, answer: dict[str, Any]) -> list[Made]:
        if "do" not in answer:
            # From a server that ignores the schema.
            return [(str(call["tool"]), call.get("arguments", {})) for call in answer.get("calls", ())]
        if "arguments" in answer or not (choice := all_choices().get(answer["do"])):
            return [(str(answer["do"]), answer.get("arguments", {}))]
        if choice.each:
            return await self._for_each_file(choice)
        if "paths" in choice.fields:
            self._is_only_file = len(set(answer["paths"])) == 1
            return [await self._call(choice, {"path": str(path)}) for path in dict.fromkeys(answer["paths"])]
        given = {name: str(answer[name]) for name in choice.fields}
        if (new := "save_as" if choice.endings else "path") in given:
            given[new] = as_named(given[new], self._prompt, self._task)
        return [await self._call(choice, given)]

    async def _for_each_file(self, choice: ActionChoice) -> list[Made]:
        asked = [name for name in re.findall(r"\{(\w+)", "".join(choice.each.values())) if name != "parent"]
        forms = {"source": self._sources(with_groups=True), "new_name": _NAME}
        form = object_of(files=list_of(object_of(**{name: forms.get(name, TEXT) for name in asked}), MAX_ITEMS))
        listed = [
            {name: text.format(parent=PurePosixPath(it["source"]).parent, **it) for name, text in choice.each.items()}
            for it in (await self._exchange.fields(self._question(choice), form))["files"]
        ]
        moves = only_those_meant(once_each(listed), self._task)
        if choice.tool == "shell":
            return [(choice.tool, _copying(**it)) for it in moves]
        return [(choice.tool, it) for it in in_a_safe_order(with_new_ending(moves, self._thought))]

    async def _call(self, choice: ActionChoice, given: dict[str, Any]) -> Made:
        path, read = given.get("path", ""), self._prompt.read
        file = await read(path, self._task) if read and path and choice.instruction else None
        if choice.tool == "edit_file" or (choice.tool == "write_file" and file and file.text):
            # The result of the read says what is wrong, or the user is asked.
            return await self._edit(path, file) if file else ("read_file", given)
        if choice.tool == "write_file":
            return await self._create(path, self._question(choice, path))
        if not choice.block:
            return choice.tool, given
        question = self._question(choice, path, _start_of_table(file) if file else "")
        command = await self._exchange.command(question, choice.block.language)
        for mistake, right in choice.corrections:
            command = re.sub(mistake, right, command)
        return choice.tool, given | {choice.block.parameter: command}

    async def _create(self, path: str, question: str) -> Made:
        if _ending(path) in _WORKBOOKS:
            return "add_rows", {"path": path} | await self._exchange.fields(f"{question}\n{_ASK_FOR_TABLE}", _ROWS)
        if _ending(path) == ".docx":
            markdown = await self._exchange.content(f"{question} Use Markdown.", is_markdown=True)
            return "write_document", {"path": path, "markdown": markdown}
        content = await self._exchange.content(question, _ending(path) == ".md")
        return "write_file", {"path": path, "content": f"{content}\n"}

    async def _edit(self, path: str, file: Excerpt) -> Made:
        shown = _SHOWN.format(path=path, text=file.text.rstrip("\n"), task=self._task)
        if _ending(path) in _WORKBOOKS:
            return await self._edit_workbook(path, shown, file.columns)
        if _ending(path) in _DOCUMENTS:
            given = await self._exchange.fields(shown + _ASK_FOR_PART, _REPLACEMENT)
        elif file.is_whole and (new := await self._rewritten(path, file.text)) is not None:
            # As an edit, it fails if the file has changed meanwhile.
            return "edit_file", {"path": path, "old": file.text, "new": new}
        else:
            lines = list_of({"enum": [*dict.fromkeys(map(str.strip, file.text.splitlines()))] or [""]}, MAX_ITEMS)
            forms = [_REPLACEMENT, object_of(append=TEXT), *[object_of(remove=lines)] * file.is_whole]
            given = await self._exchange.fields(shown + _ASK_FOR_PART + _OR_APPEND + _OR_REMOVE * file.is_whole, *forms)
        if "remove" in given:
            kept = (line for line in file.text.splitlines(keepends=True) if line.strip() not in given["remove"])
            return "edit_file", {"path": path, "old": file.text, "new": "".join(kept)}
        if "append" in given:
            return "append_file", {"path": path, "text": given["append"]}
        if _ADDING.match(self._thought) and _same_at_start(given["old"], given["new"]) < len(given["old"]) / 2:
            # It names the place, and forgets to repeat what is there.
            given["new"] = given["new"] if given["old"] in given["new"] else f"{given['old']}\n{given['new']}"
        # Of a file that it has not seen whole, it must not change what it has not seen.
        return "edit_file", {"path": path, **_as_in(file.text, given["old"], given["new"]), "all": file.is_whole}

    async def _rewritten(self, path: str, text: str) -> str | None:
        """It writes a whole file far better than it quotes a part. None if it wrote something else."""
        body, is_markdown = text.rstrip("\n"), _ending(path) == ".md"
        try:
            new = await self._exchange.content(self._question(all_choices()["edit"], path, body), is_markdown, body)
        except ModelError:
            if not self._exchange.cut_off:
                raise
            return None
        if self._is_only_file and new.split() == body.split():
            new = await self._exchange.content(_UNCHANGED.format(thought=self._thought), is_markdown, body)
        return new.rstrip("\n") + text[len(body) :] if _is_whole(new, body) else None

    async def _edit_workbook(self, path: str, shown: str, columns: dict[str, tuple[str, str]]) -> Made:
        """It miscounts columns, so it names them by their headers."""
        cell = object_of(row={"type": "integer", "minimum": 1}, column={"enum": list(columns)}, value=_CELL)
        forms = [object_of(set=list_of(cell, MAX_ITEMS))] if columns else []
        if "rows" in (given := await self._exchange.fields(shown + _ASK_FOR_CELLS, *forms, _ROWS)):
            return "add_rows", {"path": path, "rows": given["rows"]}
        sheet = columns[given["set"][0]["column"]][0]
        placed = ((*columns[it["column"]], it) for it in given["set"])
        cells = {f"{letter}{it['row']}": it["value"] for its_sheet, letter, it in placed if its_sheet == sheet}
        return "edit_sheet", {"path": path, "sheet": sheet, "cells": cells}
