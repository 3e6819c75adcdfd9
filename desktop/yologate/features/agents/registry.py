"""Every coding agent that can be guarded. Listing them imports only their manifests."""

import functools
from typing import TYPE_CHECKING

from yologate.features.agents.claude import manifest as claude
from yologate.features.agents.codex import manifest as codex
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr

if TYPE_CHECKING:
    from yologate.features.agents.agent import Agent

_LOADERS = {
    claude.INFO: claude.load,
    codex.INFO: codex.load,
}
AGENTS = {info.name: info for info in _LOADERS}


@functools.cache
def load_agents() -> "dict[str, Agent]":
    return {info.name: load() for info, load in _LOADERS.items()}


def agent_named(name: str) -> "Agent":
    if name not in AGENTS:
        raise YologateError(tr("There is no agent {name}. They are: {names}.", name=name, names=", ".join(AGENTS)))
    return load_agents()[name]
