import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "desktop"


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, as in Debian 12, matches that wrongly. An atomic group says the same."""
    lines = (line for path in SOURCE.rglob("*.py") for line in path.read_text(encoding="utf-8").splitlines())
    assert [line for line in lines if re.search(r"(?<!\\)\)[*+?]\+", line) and not line.startswith("#")] == []
