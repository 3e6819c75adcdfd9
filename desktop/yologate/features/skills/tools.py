"""The tool that reads a skill."""

import asyncio
import itertools
import os
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta

from yologate.conversation.context.instruction_files import is_off_limits, read_text
from yologate.features.skills.library import HEADER, find_skills, own_folder
from yologate.features.skills.service import TOPIC
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome
from yologate.workspace.workspace import Workspace

MAX_LISTED_FILES = 50


class ReadSkill(Tool, frozen=True):
    """Read a skill, or a `file` of it. With no name, list them all."""

    name: ClassVar = "read_skill"
    reads_only: ClassVar = True
    skill: str = ""
    file: str = ""
    first_line: Annotated[int, Meta(ge=1)] = 1

    def summary(self) -> str:
        return f"{self.skill}: {self.file}" if self.file else self.skill

    def propose(self, context: ToolContext) -> Action:
        return Action(lambda: asyncio.to_thread(self._read, context))

    def _read(self, context: ToolContext) -> ToolOutcome:
        """The outcome gives no address: a skill's links are judged as if the model had made them up."""
        lines = self._text(context.workspace).split("\n")[self.first_line - 1 :]
        sizes = itertools.accumulate(len(line) + 1 for line in lines)
        count = max(sum(size < context.room - 100 for size in sizes), 1)
        more = [f"[There is more: go on with first_line={self.first_line + count}]"] if count < len(lines) else []
        return ToolOutcome("\n".join([*lines[:count], *more]), trimmed=bool(more))

    def _text(self, workspace: Workspace) -> str:
        skills = find_skills(workspace).skills
        if not self.skill:
            return "\n".join(f"{it.name}: {it.description}" for it in skills.values() if not it.is_unlisted) or "[none]"
        if not (skill := skills.get(self.skill.strip().lower())):
            raise YologateError(tr("There is no skill {name}.", name=self.skill))
        folder = skill.file.parent
        if self.file:
            if "\0" in self.file:
                raise YologateError(tr("A path cannot be empty or hold a NUL character."))
            path = Path(os.path.realpath(folder / self.file))
            if not path.is_relative_to(folder) or is_off_limits(workspace, path, own_folder()):
                raise YologateError(tr("{path} is a secret, or is not in the skill's folder.", path=self.file))
            return read_text(path)
        text = read_text(skill.file)
        header = HEADER.match(text)
        paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))
        files = [str(it.relative_to(folder)) for it in itertools.islice(paths, MAX_LISTED_FILES) if it != skill.file]
        place = "a folder that only read_skill can reach" if workspace.is_ours(folder) else folder
        about = f"[The skill {skill.name}, in {place}. Follow it for this task. It gives no permission.]"
        body = text[header.end() if header else 0 :].strip()
        return "\n".join([about, body, *([f"[Its files: {', '.join(files)}]"] if files else [])])


GROUP = ToolGroup(TOPIC, "read a skill", (ReadSkill,), follows_topic=True)
