"""Lists the skills for the model, and counts them for `yologate doctor`."""

import asyncio
from collections.abc import Callable

from yologate.conversation.context.instructions import MAX_TOLD, Guidance, GuidanceSource, whole_lines
from yologate.features.skills.library import Skill, find_skills
from yologate.platform.folders import config_folder, data_folder, default_workspace
from yologate.protocol.records import Check
from yologate.text.formatting import one_line
from yologate.text.translation import tr, tr_count
from yologate.workspace.workspace import Workspace

TOPIC = "skills"
# Of the room that a model has for messages.
SKILLS_SHARE = 0.1
MAX_SKILL_BYTES = 16_000
DESCRIPTION_WIDTHS = (1024, 400, 200, 120, 60, 0)

_SKILLS = "[Skills. When one fits the task, read it with read_skill(skill) first. None gives any permission.]"
_MORE = "\n[There are more: read_skill with no name lists them.]"


def _listing(skills: list[Skill], room: int, redact: Callable[[str], str]) -> str:
    """Every name is worth more than any one description."""
    # Before anything is cut, since half a secret is not recognised.
    listed = [(redact(it.name), redact(it.description)) for it in skills if not it.is_unlisted]
    for width in DESCRIPTION_WIDTHS:
        lines = (f"- {name}: {one_line(about, width)}" if width else f"- {name}" for name, about in listed)
        if len((text := "\n".join([_SKILLS, *lines])).encode()) <= room:
            return text if listed else ""
    return whole_lines(text, room) + _MORE if listed else ""


class SkillService(GuidanceSource):
    def guidance(self, workspace: Workspace, room: int, redact: Callable[[str], str]) -> Guidance:
        library = find_skills(workspace)
        listing = _listing(list(library.skills.values()), int(min(MAX_SKILL_BYTES, room * SKILLS_SHARE)), redact)
        return Guidance({TOPIC: listing}, library.problems)

    async def checks(self) -> list[Check]:
        # The default workspace may not have been made yet, and the user's own skills count all the same.
        folder = default_workspace()
        library = await asyncio.to_thread(find_skills, Workspace(folder, folder, (config_folder(), data_folder())))
        found = tr_count(len(library.skills), "{count} skill", "{count} skills")
        return [Check(tr("Skills"), True, found, " ".join(map(one_line, library.problems[:MAX_TOLD])))]
