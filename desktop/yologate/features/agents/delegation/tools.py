"""The tool that hands a task to another coding agent."""

from typing import ClassVar

from yologate.conversation.external_agents import ExternalAgents
from yologate.protocol.effects import Effect
from yologate.protocol.errors import YologateError
from yologate.protocol.service import Service
from yologate.text.translation import tr
from yologate.tools.catalogue import ToolGroup
from yologate.tools.tool import Action, Tool, ToolContext, ToolOutcome


class Delegates(Service):
    def find(self, name: str) -> tuple[str, str]:
        """Its name and title, or an error that says how to install it. For a worker thread."""
        raise NotImplementedError

    async def delegate(self, conversation: str, agent: str, task: str, fresh: bool) -> str:
        """Shows the agent's progress in the conversation, and gives its last message."""
        raise NotImplementedError


class Delegate(Tool, frozen=True):
    """Hand a task to the agent "claude" (Claude Code) or "codex", if the user asks for it.

    It sees only `task`, and remembers its earlier tasks here unless `fresh`.
    """

    name: ClassVar = "delegate"
    agent: str
    task: str
    fresh: bool = False

    def summary(self) -> str:
        return f"{self.agent}: {self.task}"

    def propose(self, context: ToolContext) -> Action:
        delegates = context.app.service(Delegates)
        agent, title = delegates.find(self.agent)
        if not self.task.strip():
            raise YologateError(tr("The task is empty."))

        async def run() -> ToolOutcome:
            said = await delegates.delegate(context.conversation, agent, self.task, self.fresh)
            return ToolOutcome(f"{title} has ended its turn. The user has seen its messages. The last was:\n{said}")

        reason = tr("It works on your account with that agent. Each thing that it does passes the gate.")
        return Action(run, [Effect("use", title, reason, text=self.task)])


GROUP = ToolGroup(
    "agents", "hand a task to Claude Code or Codex", (Delegate,), lambda app: app.service(ExternalAgents).usable()
)
