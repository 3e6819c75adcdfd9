"""How each agent's ACP adapter is found and started, with nothing that a workspace could have it run."""

import contextlib
import os

from yologate.approval.result_log import clip
from yologate.conversation.context.instruction_files import instruction_file, named_in, read_text
from yologate.features.agents.agent import Agent
from yologate.features.agents.registry import load_agents
from yologate.policy.writable_code import WritableCode, launch_folder
from yologate.protocol.errors import YologateError
from yologate.store.store import Store
from yologate.text.translation import tr
from yologate.workspace.redaction import Redactor
from yologate.workspace.workspace import Workspace

MAX_INSTRUCTIONS = 40_000


def how_to_install(agent: Agent) -> str:
    return tr(
        "Install Node.js 22 or later, run `npm install -g {packages}`, and sign in with `{command}`.",
        packages=agent.packages,
        command=agent.sign_in,
    )


def project_instructions(agent: Agent, workspace: Workspace) -> str:
    """An agent that ignores a project's settings ignores its instructions too, so we pass them on."""
    for path in filter(None, (named_in(workspace.root, name) for name in agent.instruction_files)):
        text = Redactor.of(workspace, os.environ).redact(read_text(instruction_file(workspace, path)))
        return f"\n\n[The project's {path.name} follows.]\n{clip(text, MAX_INSTRUCTIONS)}"
    return ""


def locate(agent: Agent, writable: WritableCode) -> tuple[str, dict[str, str]]:
    """The program, and the user's environment, which holds the agent's own keys but not ours."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("YOLOGATE_")}
    environment = writable.without_code(inherited)
    if not (program := writable.program(agent.adapter, environment["PATH"], launch_folder())):
        missing = tr(
            "{agent} needs {program}, which is not on Yologate's PATH.", agent=agent.title, program=agent.adapter
        )
        raise YologateError(f"{missing} {how_to_install(agent)}")
    writable.check([program], environment, launch_folder())
    return program, environment


def usable_agents(store: Store) -> list[str]:
    """Those whose adapter is installed. Only a run can tell whether one is signed in. For a worker thread."""
    found, writable = [], WritableCode(store)
    for name, agent in load_agents().items():
        with contextlib.suppress(YologateError):
            locate(agent, writable)
            found.append(name)
    return found
