from tests.support.agents_hook import Agent
from tests.support.chat import write


def test_an_agents_edit_gets_its_undo_button_once_it_is_made(model, newcomer, link, workspace):
    agent = Agent(link, workspace.root)
    agent.types("/yolo")
    user = newcomer.open(agent.id)
    agent.calls("Write", file_path="new.md", content="New\n")
    user.sees("write_file")
    write(workspace.root, new_md="New\n")
    agent.event("PostToolUse", tool_name="Write", tool_use_id="call")
    user.click("Undo")
    user.until(lambda: not (workspace.root / "new.md").exists())


def test_an_open_timeline_shows_an_agents_edit(model, newcomer, link, workspace):
    agent = Agent(link, workspace.root)
    agent.types("/yolo")
    user = newcomer.open(agent.id)
    user.click("Timeline")
    user.sees("Nothing has been changed")
    agent.calls("Write", file_path="new.md", content="New\n")
    write(workspace.root, new_md="New\n")
    agent.event("PostToolUse", tool_name="Write", tool_use_id="call")
    user.sees("write_file: new.md")
