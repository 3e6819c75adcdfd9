"""Every coding agent that can be guarded. Listing them imports only their manifests."""

import functools
from typing import TYPE_CHECKING

from yologate.features.agents.claude import manifest as claude
from yologate.features.agents.codex import manifest as codex
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.features.agents.agent import Agent

AGENTS = {info.name: info for info in (claude.INFO, codex.INFO)}


@functools.cache
def load_agents() -> "dict[str, Agent]":
    from yologate.features.agents.claude.agent import ClaudeCode
    from yologate.features.agents.codex.agent import Codex

    return {agent.name: agent for agent in (ClaudeCode(claude.INFO), Codex(codex.INFO))}


def agent_named(name: str) -> "Agent":
    if name not in AGENTS:
        raise YologateError(tr("There is no agent {name}. They are: {names}.", name=name, names=", ".join(AGENTS)))
    return load_agents()[name]
