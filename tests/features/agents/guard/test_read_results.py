"""What the real Claude Code reads with its own tools."""

import pytest

from tests.features.agents.guard.test_real_agents import bench  # noqa: F401
from tests.support.agents import call
from yologate.config.key_masking import MARK

VALUE, SECRET = "made-up-value-9d03b6f1", "made-up-secret-5e8a17c4"


@pytest.mark.parametrize("bench", ["claude"], indirect=True)
def test_it_reads_and_edits_settings_without_their_credential(bench, root):  # noqa: F811
    (file := root / ".npmrc").write_text(f"fund=true\n//host/:_authToken={VALUE}\n")
    (root / ".env").write_text(f"API_TOKEN={SECRET}\n")
    bench.answers = [True]
    read, _, allowed = bench.run(
        "/yolo look",
        call("Read", file_path=str(file)),
        call("Edit", file_path=str(file), old_string="fund=true", new_string="fund=false"),
        call("Read", file_path=str(root / ".env")),
        options=["--permission-mode", "default"],
    )
    assert (f"_authToken={MARK}" in read, VALUE in str(bench.model.results), SECRET in allowed) == (True, False, True)
    assert (file.read_text(), len(bench.asked)) == (f"fund=false\n//host/:_authToken={VALUE}\n", 1)
