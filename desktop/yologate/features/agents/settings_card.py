"""The coding agents that can be put behind the gate."""

from PySide6.QtWidgets import QWidget

from yologate.features.agents.commands import AgentState, ConnectAgent, ListAgents
from yologate.features.agents.registry import AGENTS
from yologate.frontends.qt.widgets.basic import Banner, Button, ElidedLabel, label, named
from yologate.frontends.qt.widgets.layout import SPRING, across, card, down, lay
from yologate.frontends.qt.window.settings.live_card import LiveCard
from yologate.frontends.qt.window.state import OpenRequests, WindowState
from yologate.text.translation import tr


class _Row(QWidget):
    def __init__(self, agent: str, questions: OpenRequests) -> None:
        super().__init__()
        self._agent, self._questions, title = agent, questions, AGENTS[agent].title
        self._state, self._file = label(tone="muted", wrap=False), ElidedLabel("", "small", "muted")
        self._problem = Banner("danger")
        self._connect = Button(tr("Connect"), lambda: self._set(True), "primary")
        self._disconnect = Button(tr("Disconnect"), lambda: self._set(False))
        named(self._connect, tr("Connect {agent}", agent=title))
        named(self._disconnect, tr("Disconnect {agent}", agent=title))
        head = across(label(title, wrap=False), self._state, SPRING, self._connect, self._disconnect)
        lay(self, down(head, self._file, self._problem, gap=4))
        self._disconnect.hide()

    def _set(self, connected: bool) -> None:
        self._questions.ask(ConnectAgent(self._agent, connected), self.draw, self._problem.say)

    def draw(self, state: AgentState) -> None:
        is_live = state.connected and not state.problems
        self._state.setText(tr("Guarded") if is_live else tr("Not guarded"))
        self._file.say(state.settings)
        self._problem.say(" ".join(state.problems))
        self._connect.setVisible(not is_live)
        self._disconnect.setVisible(state.connected)


class AgentsCard(LiveCard):
    def __init__(self, session: WindowState) -> None:
        super().__init__(session, "agents")
        self._rows = {agent: _Row(agent, self._questions) for agent in AGENTS}
        about = tr(
            "Connecting adds Yologate's hooks to the agent's settings. From its next start on, each of its chats is a "
            "conversation here, with the same questions, hotkey and undo."
        )
        lay(self, down(card(label(tr("Coding agents"), "title"), label(about, "small", "muted"), *self._rows.values())))

    def _load(self) -> None:
        self._questions.ask(ListAgents(), self._draw)

    def _draw(self, states: list[AgentState]) -> None:
        for state in states:
            self._rows[state.name].draw(state)
