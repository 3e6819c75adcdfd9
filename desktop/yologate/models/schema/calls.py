"""From the model's choice to calls of the usual tools. Each argument is asked for in the form that it writes best."""

from pathlib import PurePath
from typing import Any

from yologate.models.schema.choices import TEXT, Choice, all_choices, list_of, object_of
from yologate.models.schema.exchange import Exchange
from yologate.protocol.model import Excerpt, Prompt

# A tool's name and arguments.
Made = tuple[str, dict[str, Any]]

MAX_ITEMS = 20
TABLE_LINES = 7

_WORKBOOKS, _DOCUMENTS = (".xlsx", ".xlsm"), (".docx", ".pptx")
_CELL = {"type": ["number", "string"]}
_ROWS = object_of(rows=list_of(list_of(_CELL)))
_REPLACEMENT = object_of(old=TEXT, new=TEXT)

_SHOWN = "This is from {path}:\n```\n{text}\n```\nTask: {task}\n"
_ASK_FOR_TABLE = 'Give the header and the rows, like {"rows": [["Item", "Price"], ["Tea", 4]]}.'
_ASK_FOR_CELLS = (
    'To change cells, answer like {"set": [{"row": 5, "column": "Price", "value": 4}]}. '
    'To add rows below, answer like {"rows": [["Tea", 4]]}.'
)
_ASK_FOR_PART = 'Answer like {"old": "the words to replace, copied exactly", "new": "what replaces them"}.'
_OR_APPEND = ' To add at the end, answer like {"append": "the new lines"}.'
_UNCHANGED = "That is the same as before. Write it again, with this change made in it: {thought}"
_ONLY_A_PART = "That is only a part. Write the whole file, from its first line to its last, with that change in it."


def _is_whole(new: str, old: str) -> bool:
    """As opposed to the changed lines alone."""
    return len(new) >= 0.6 * len(old) and not set(old.split()).isdisjoint(new.split()[:3])


def _ending(path: str) -> str:
    return PurePath(path).suffix.lower()


class CallWriter:
    def __init__(self, exchange: Exchange, prompt: Prompt, thought: str) -> None:
        self._exchange, self._prompt = exchange, prompt
        self._task, self._thought = exchange.progress.task, thought

    def _question(self, choice: Choice, path: str = "", text: str = "") -> str:
        return choice.instruction.format(task=self._task, thought=self._thought, path=path, text=text)

    async def calls(self, answer: dict[str, Any]) -> list[Made]:
        if "do" not in answer:
            # From a server that ignores the schema.
            return [(str(call["tool"]), call.get("arguments", {})) for call in answer.get("calls", ())]
        if "arguments" in answer or not (choice := all_choices().get(answer["do"])):
            return [(str(answer["do"]), answer.get("arguments", {}))]
        if choice.each:
            form = object_of(files=list_of(object_of(**dict.fromkeys(choice.each, TEXT)), MAX_ITEMS))
            listed = (await self._exchange.fields(self._question(choice), form))["files"]
            # It also lists what is to stay where it is.
            return [(choice.tool, it) for it in [it for it in listed if len(set(it.values())) > 1] or listed[:1]]
        if "paths" in choice.fields:
            return [await self._call(choice, {"path": str(path)}) for path in dict.fromkeys(answer["paths"])]
        return [await self._call(choice, {name: str(answer[name]) for name in choice.fields})]

    async def _call(self, choice: Choice, given: dict[str, Any]) -> Made:
        path, read = given.get("path", ""), self._prompt.read
        file = await read(path, self._task) if read and path and choice.instruction else None
        if choice.tool == "edit_file" or (choice.tool == "write_file" and file and file.text):
            # The result of the read says what is wrong, or the user is asked.
            return await self._edit(path, file) if file else ("read_file", given)
        if choice.tool == "write_file":
            return await self._create(path, self._question(choice, path))
        if not choice.block:
            return choice.tool, given
        question = self._question(choice, path, "\n".join(file.text.splitlines()[:TABLE_LINES]) if file else "")
        command = await self._exchange.command(question, choice.block.language)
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
        elif file.is_whole:
            return await self._rewrite(path, file.text)
        else:
            given = await self._exchange.fields(
                shown + _ASK_FOR_PART + _OR_APPEND, _REPLACEMENT, object_of(append=TEXT)
            )
        if "append" in given:
            return "append_file", {"path": path, "text": given["append"]}
        # Of a file that it has not seen whole, it must not change what it has not seen.
        return "edit_file", {"path": path, "old": given["old"], "new": given["new"], "all": file.is_whole}

    async def _rewrite(self, path: str, text: str) -> Made:
        """It writes a whole file far better than it quotes a part. As an edit, that fails if the file has changed."""
        body, is_markdown = text.rstrip("\n"), _ending(path) == ".md"
        new = await self._exchange.content(self._question(all_choices()["edit"], path, body), is_markdown)
        if new.split() == body.split():
            new = await self._exchange.content(_UNCHANGED.format(thought=self._thought), is_markdown)
        elif body and not _is_whole(new, body):
            new = await self._exchange.content(_ONLY_A_PART, is_markdown)
        return "edit_file", {"path": path, "old": text, "new": new.rstrip("\n") + text[len(body) :]}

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
