"""What is known of Claude Code before its code is loaded."""

from yologate.protocol.feature import AgentInfo
from yologate.text.translation import tr

INFO = AgentInfo(
    name="claude",
    title="Claude Code",
    hint=lambda: tr("Hand a task to Claude Code"),
    home_variable="CLAUDE_CONFIG_DIR",
    code_variables=("CLAUDE_CODE_EXECUTABLE",),
    program=r"(^|/)claude(\.exe)?$|/claude/versions/[^/]+$|/claude-(code|agent-sdk)/cli\.js$",
)
