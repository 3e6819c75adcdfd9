import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.instructions import call, skill
from yologate.features.skills.library import find_skills
from yologate.platform.folders import config_folder


@pytest.mark.parametrize(
    "header",
    [
        "description: Use when: 报销 is due",
        'description: "Use when: 报销 is due" # why',
        "metadata:\r\n  description: other\r\ndescription: >-\r\n  Use when:\r\n\r\n  报销 is due\r\nlicense: MIT",
        "allowed-tools: [\ndescription: |\n  Use when: 报销\n  is due",
    ],
)
def test_headers_as_people_write_them(workspace, header):
    skill(workspace.root / ".claude/skills", "costs", header)
    assert find_skills(workspace).skills["costs"].description == "Use when: 报销 is due"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.sampled_from("\n :-[]{}&*!|>\"'\\a?") | st.characters(), max_size=40))
def test_any_header_gives_a_skill_or_a_problem(workspace, text):
    skill(workspace.root / ".claude/skills", "any", f"description: {text}")
    library = find_skills(workspace)
    assert len(library.skills) + len(library.problems) == 1
    assert all("\n" not in it.description for it in library.skills.values())


def test_a_skill_in_our_own_folder_opens_nothing_else_there(chat, model):
    folder = skill(config_folder() / "skills", "own")
    (folder / "more.md").write_text("More.")
    (config_folder() / "rules.toml").write_text("# private")
    (folder / "link.md").symlink_to(config_folder() / "rules.toml")
    (folder / ".env").write_text("A=1")
    assert call(chat, model, skill="own", file="more.md").output == "More."
    for file in ("../../rules.toml", str(config_folder() / "rules.toml"), "link.md", ".env"):
        assert "is not in the skill's folder" in call(chat, model, skill="own", file=file).output
    assert "NUL" in call(chat, model, skill="own", file="a\0").output
