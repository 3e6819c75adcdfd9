"""Finds the skills of a workspace and of the user, and reads their headers."""

import functools
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from yologate.conversation.context.instruction_files import instruction_file, named_in, read_text
from yologate.platform.folders import config_folder, home_folder
from yologate.protocol.errors import YologateError
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.workspace.workspace import Workspace

# In a workspace and in the home folder. Of two skills with one name, the first found counts.
FOLDERS = (".agents/skills", ".claude/skills", ".codex/skills", ".github/skills", ".cligate/skills")
MAX_SKILLS = 1000
MAX_HEADER = 8000
MAX_NAME, MAX_DESCRIPTION = 64, 1024

HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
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


def own_folder() -> Path:
    return config_folder() / "skills"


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
    header = HEADER.match(read_text(file)[:MAX_HEADER])
    fields = {found[1]: _value(found[0]) for found in _FIELD.finditer(header[1])} if header else {}
    if not fields.get("description"):
        return None
    name = one_line(fields.get("name") or folder_name, MAX_NAME)
    is_unlisted = fields.get("disable-model-invocation", "").lower() == "true"
    return Skill(name, one_line(fields["description"], MAX_DESCRIPTION), file, is_unlisted)


def _skill_files(workspace: Workspace) -> Iterator[Path]:
    near, far = ([f"{top}/{name}" for name in FOLDERS] for top in (workspace.root, home_folder()))
    for folder in (*near, str(own_folder()), *far):
        if os.access(folder, os.R_OK) and os.path.isdir(folder):
            yield from filter(None, (named_in(Path(folder, name), "SKILL.md") for name in sorted(os.listdir(folder))))


def find_skills(workspace: Workspace) -> SkillLibrary:
    """For a worker thread. Only a file that has changed is read again."""
    library = SkillLibrary()
    for path in itertools.islice(_skill_files(workspace), MAX_SKILLS):
        try:
            status = (file := instruction_file(workspace, path, allowed=own_folder())).stat()
            if skill := _skill(file, path.parent.name, (status.st_ino, status.st_ctime_ns, status.st_size)):
                library.skills.setdefault(skill.name.lower(), skill)
            else:
                library.problems.append(tr("{path} has no description between two lines of ---.", path=path))
        except (YologateError, OSError) as error:
            library.problems.append(str(error))
    return library
