import pytest

from tests.support.agents_hook import Agent
from tests.support.chat import Chat, prose, write


@pytest.fixture
def root(workspace):
    write(workspace.root, notes_md=prose("notes"), src__app_py=prose("app"), clean_sh="python3 tidy.py\n")
    write(workspace.root, tidy_py="import os\nos.remove('notes.md')\nprint('tidied')\n")
    return workspace.root


@pytest.fixture
def agent(request, link, root):
    """In safe mode, with `chat` open on its conversation."""
    agent = Agent(link, root, getattr(request, "param", "claude"))
    agent.types("Tidy up")
    agent.chat = Chat(link, root, agent.id)
    return agent


@pytest.fixture
def yolo(agent):
    agent.types("/yolo")
    return agent
