"""The tool that hands a task to another coding agent."""

from typing import ClassVar

from yologate.features.agents.delegation.service import Delegation
from yologate.features.agents.registry import AGENTS
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome

_NAMES = (f'"{it.name}"' + ("" if it.title.lower() == it.name else f" ({it.title})") for it in AGENTS.values())


class Delegate(Tool, frozen=True):
    __doc__ = f"""Hand a task to the agent {" or ".join(_NAMES)}, if the user asks for it.

    It sees only `task`, and remembers its earlier tasks here unless `fresh`.
    """

    name: ClassVar = "delegate"
    agent: str
    task: str
    fresh: bool = False

    def summary(self) -> str:
        return f"{self.agent}: {self.task}"

    def propose(self, context: ToolContext) -> Action:
        delegation = context.app.service(Delegation)
        agent, title = delegation.find(self.agent)
        if not self.task.strip():
            raise YologateError(tr("The task is empty."))

        async def run() -> ToolOutcome:
            said = await delegation.delegate(context.conversation, agent, self.task, self.fresh)
            return ToolOutcome(f"{title} has ended its turn. The user has seen its messages. The last was:\n{said}")

        reason = tr("It works on your account with that agent. Each thing that it does passes the gate.")
        return Action(run, [Effect("use", title, reason, text=self.task)])


GROUP = ToolGroup(
    "agents",
    "hand a task to " + " or ".join(it.title for it in AGENTS.values()),
    (Delegate,),
    lambda app: app.service(Delegation).usable(),
)
