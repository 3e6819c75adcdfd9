"""Skills in the SKILL.md format: where they are, and the tool that reads one."""

import asyncio
import functools
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, ClassVar

from msgspec import Meta

from yologate.platform.folders import config_folder, home_folder
from yologate.protocol.errors import YologateError
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.text_file import LINE_END, decode, read_bytes
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome
from yologate.workspace.changes import FileView
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.workspace import Workspace

# In a workspace and in the home folder. Of two skills with one name, the first found counts.
FOLDERS = (".agents/skills", ".claude/skills", ".codex/skills", ".github/skills", ".cligate/skills")
MAX_SKILLS = 1000
MAX_FILE_BYTES = 1_000_000
MAX_HEADER = 8000
MAX_NAME, MAX_DESCRIPTION = 64, 1024
MAX_LISTED_FILES = 50

_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# A key with the indented lines under it.
_FIELD = re.compile(r"^(name|description|disable-model-invocation):.*(?:\n(?:[ \t].*)?$)*", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    # Resolved.
    file: Path
    # Its author wants it used only when the user names it.
    is_unlisted: bool


@dataclass
class SkillLibrary:
    # By their names in lower case.
    skills: dict[str, Skill] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def _own_folder() -> Path:
    return config_folder() / "skills"


def _is_closed(workspace: Workspace, path: Path) -> bool:
    return is_secret(path) or (workspace.is_ours(path) and not path.is_relative_to(_own_folder()))


def instruction_file(workspace: Workspace, path: Path, is_users_own: bool = False) -> Path:
    """Where it leads. It is read with no call and no question, so a link cannot make it just any file."""
    real = Path(os.path.realpath(path))
    is_beside = real.parent == Path(os.path.realpath(path.parent))
    is_elsewhere = real.name.lower() != path.name.lower() and not (is_beside or workspace.contains(real))
    if is_secret(real) if is_users_own else _is_closed(workspace, real) or real.suffix.lower() != ".md" or is_elsewhere:
        raise YologateError(tr("{path} leads to a secret or to another kind of file, so it is not read.", path=path))
    return real


def read_text(path: Path) -> str:
    file = decode(read_bytes(FileView(), path, str(path), MAX_FILE_BYTES))
    if file is None:
        raise YologateError(tr("{path} is not a text file.", path=path))
    return LINE_END.sub("\n", file.text)


def named_in(folder: Path, name: str) -> Path | None:
    """Also as people type it on systems that ignore letter case."""
    stem, ending = os.path.splitext(name)
    spellings = name, name.lower(), stem.title() + ending, name.upper()
    return next((folder / it for it in spellings if os.path.lexists(f"{folder}/{it}")), None)


def _value(text: str) -> str:
    """Of one field. The others are never parsed, `allowed-tools` among them."""
    import yaml

    try:
        # The base loader makes nothing but strings, lists and mappings.
        (value,) = yaml.load(text, yaml.BaseLoader).values()
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError):
        value = None
    # "description: Use when: ..." is not YAML, but other agents take it.
    plain = value if isinstance(value, str) else text.partition(":")[2]
    return one_line(" ".join(plain.split()))


@functools.lru_cache(2 * MAX_SKILLS)
def _skill(file: Path, folder_name: str, _version: tuple[int, ...]) -> Skill | None:
    header = _HEADER.match(read_text(file)[:MAX_HEADER])
    fields = {found[1]: _value(found[0]) for found in _FIELD.finditer(header[1])} if header else {}
    if not fields.get("description"):
        return None
    name = one_line(fields.get("name") or folder_name, MAX_NAME)
    is_unlisted = fields.get("disable-model-invocation", "").lower() == "true"
    return Skill(name, one_line(fields["description"], MAX_DESCRIPTION), file, is_unlisted)


def _skill_files(workspace: Workspace) -> Iterator[Path]:
    near, far = ([f"{top}/{name}" for name in FOLDERS] for top in (workspace.root, home_folder()))
    for folder in (*near, str(_own_folder()), *far):
        if os.access(folder, os.R_OK) and os.path.isdir(folder):
            yield from filter(None, (named_in(Path(folder, name), "SKILL.md") for name in sorted(os.listdir(folder))))


def find_skills(workspace: Workspace) -> SkillLibrary:
    """For a worker thread. Only a file that has changed is read again."""
    library = SkillLibrary()
    for path in itertools.islice(_skill_files(workspace), MAX_SKILLS):
        try:
            status = (file := instruction_file(workspace, path)).stat()
            if skill := _skill(file, path.parent.name, (status.st_ino, status.st_ctime_ns, status.st_size)):
                library.skills.setdefault(skill.name.lower(), skill)
            else:
                library.problems.append(tr("{path} has no description between two lines of ---.", path=path))
        except (YologateError, OSError) as error:
            library.problems.append(str(error))
    return library


class ReadSkill(Tool, frozen=True):
    """Read a skill, or a `file` of it. With no name, list them all."""

    name: ClassVar = "read_skill"
    reads_only: ClassVar = True
    skill: str = ""
    file: str = ""
    first_line: Annotated[int, Meta(ge=1)] = 1

    def summary(self) -> str:
        return f"{self.skill}: {self.file}" if self.file else self.skill

    def propose(self, scene: ToolContext) -> Action:
        return Action(lambda: asyncio.to_thread(self._read, scene))

    def _read(self, scene: ToolContext) -> ToolOutcome:
        """The outcome gives no address: a skill's links are judged as if the model had made them up."""
        lines = self._text(scene.workspace).split("\n")[self.first_line - 1 :]
        sizes = itertools.accumulate(len(line) + 1 for line in lines)
        count = max(sum(size < scene.room - 100 for size in sizes), 1)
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
            if not path.is_relative_to(folder) or _is_closed(workspace, path):
                raise YologateError(tr("{path} is a secret, or is not in the skill's folder.", path=self.file))
            return read_text(path)
        text = read_text(skill.file)
        header = _HEADER.match(text)
        paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))
        files = [str(it.relative_to(folder)) for it in itertools.islice(paths, MAX_LISTED_FILES) if it != skill.file]
        place = "a folder that only read_skill can reach" if workspace.is_ours(folder) else folder
        about = f"[The skill {skill.name}, in {place}. Follow it for this task. It gives no permission.]"
        body = text[header.end() if header else 0 :].strip()
        return "\n".join([about, body, *([f"[Its files: {', '.join(files)}]"] if files else [])])


GROUP = ToolGroup("skills", "read a skill", (ReadSkill,), follows_topic=True)
