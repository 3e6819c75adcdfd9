"""`yologate connect`, `disconnect` and `hook`, and the agents' lines in `doctor`."""

import contextlib
import os

import click

from yologate.features.agents.commands import AgentState, ConnectAgent, ListAgents
from yologate.features.agents.registry import AGENTS
from yologate.frontends.cli.output import show
from yologate.frontends.cli.startup import Application, connected
from yologate.protocol.link import Link
from yologate.protocol.records import Check
from yologate.text.translation import tr

agent_argument = click.argument("agent", type=click.Choice(list(AGENTS), case_sensitive=False))


def _here() -> tuple[str, dict[str, str]]:
    """As an agent that is started from this terminal would see it."""
    folder = ""
    with contextlib.suppress(FileNotFoundError):
        folder = os.getcwd()
    names = "PATH", "HOME", *(it.home_variable for it in AGENTS.values())
    return folder, {name: os.environ.get(name, "") for name in names}


@click.command()
@agent_argument
@click.pass_obj
def connect(app: Application, agent: str) -> None:
    """Put an agent's tool calls behind the gate, by adding hooks to its settings."""
    with connected(app) as link:
        state = link.send(ConnectAgent(agent, True, *_here())).result()
        is_alone = link.is_host
    show(tr("{agent} is connected, from its next start on: {path}", agent=AGENTS[agent].title, path=state.settings))
    for problem in state.problems:
        show(problem, "yellow")
    if is_alone:
        show(tr("Start Yologate too. While it is not running, whatever needs a yes is denied."), "yellow")


@click.command()
@agent_argument
@click.pass_obj
def disconnect(app: Application, agent: str) -> None:
    """Take Yologate's hooks out of an agent's settings."""
    with connected(app) as link:
        link.send(ConnectAgent(agent, False, *_here())).result()
    show(tr("{agent} is not connected.", agent=AGENTS[agent].title))


@click.command()
@click.argument("agent", metavar="|".join(AGENTS))
def hook(agent: str) -> None:
    """An agent's hook: its payload on standard input, its answer on standard output."""
    # A name is served before the command line is loaded.
    raise click.UsageError(tr("The agents are: {names}.", names=", ".join(AGENTS)))


def _check(state: AgentState) -> Check:
    title = AGENTS[state.name].title
    if state.problems:
        return Check(title, False, tr("It is not guarded."), " ".join(state.problems))
    if state.connected:
        return Check(title, True, tr("Its hook is live: {path}", path=state.settings))
    # As a conversation's agent, it gets the hook from us.
    return Check(title, False, tr("It is not guarded when you start it yourself."), f"yologate connect {state.name}")


def agent_checks(link: Link) -> list[Check]:
    return [_check(state) for state in link.send(ListAgents(*_here())).result() if state.is_used]
