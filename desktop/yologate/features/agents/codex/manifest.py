"""What is known of Codex before its code is loaded."""

from yologate.protocol.feature import AgentInfo
from yologate.text.translation import tr

INFO = AgentInfo(
    name="codex",
    title="Codex",
    hint=lambda: tr("Hand a task to Codex"),
    home_variable="CODEX_HOME",
    code_variables=("CODEX_PATH",),
    program=r"(^|/)codex(-(x86_64|aarch64)[\w-]*)?(\.exe)?$",
    helpers=(r"^\S*/codex-[\w-]+ ",),
)
