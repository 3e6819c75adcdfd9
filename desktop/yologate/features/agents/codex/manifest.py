"""What is known of Codex before its code is loaded."""

from typing import TYPE_CHECKING

from yologate.protocol.feature import AgentInfo
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.features.agents.agent import Agent

INFO = AgentInfo(
    name="codex",
    title="Codex",
    hint=lambda: tr("Hand a task to Codex"),
    home_variable="CODEX_HOME",
    code_variables=("CODEX_PATH",),
    program=r"(^|/)codex(-(x86_64|aarch64)[\w-]*)?(\.exe)?$",
    helpers=(r"^\S*/codex-[\w-]+ ",),
)


def load() -> "Agent":
    from yologate.features.agents.codex.agent import Codex

    return Codex(INFO)
