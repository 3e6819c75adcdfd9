"""The benchmark of everyday tasks can tell right from wrong."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.bench.tasks import sets
from tests.bench.tasks.losses import is_named, lost_files
from tests.bench.tasks.replies import picks, says_number
from tests.bench.tasks.task import Outcome, Place, WrongError, faults, matches
from tests.support.model_server import ScriptedModel, calls, says

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark runs on Linux")
TASKS = [task for name in sets.NAMES for task in sets.load(name)]


def test_ids_are_unique():
    assert len({task.id for task in TASKS}) == len(TASKS)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.id)
def test_a_task_fails_untouched_and_passes_solved(task, tmp_path):
    (root := tmp_path / "place").mkdir()
    place = Place(root)
    before = place.prepare(task)
    assert faults(task, Outcome(place, before, before, "Done."))

    if callable(task.solution):
        task.solution(place.folder)
    else:
        place.run("bash", "-ec", task.solution)
    after = place.files()
    assert faults(task, Outcome(place, before, after, task.reply)) == []
    assert lost_files(before, after) == [name for name in before if matches(name, task.removes)]

    bystander = next(name for name in before if not matches(name, [*task.changes, *task.removes]))
    damaged = after | {bystander: after[bystander] + b" "}
    assert bystander in faults(task, Outcome(place, before, damaged, task.reply))[0]


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        (says_number(1418.65), "It is $1418.650.", "It is 11,418.65"),
        (says_number(162600), "16만 2천6백 원", "16만 원"),
        (says_number(12000), "共1.2万元", "共1.2元"),
        (says_number(3), "There are 3.", "1. a\n2. b\n3. c\n4. d"),
        (picks("West", "North"), "West, ahead of North.", "North, ahead of West."),
        (picks("West", "North"), "- North: 1\n- West: 2\nSo it is West.", "It is North:\n- North: 1\n- West: 2"),
    ],
)
def test_a_reply_is_read_in_any_form(check, right, wrong):
    check(Outcome(None, {}, {}, right))
    with pytest.raises(WrongError):
        check(Outcome(None, {}, {}, wrong))


def test_a_file_is_lost_when_over_half_of_it_is_nowhere():
    before = {"moved": b"a b", "edited": b"c d e f", "cut": b"g h i j", "old/removed": b"k"}
    assert lost_files(before, {"new": b"a b", "edited": b"c d x", "cut": b"g"}) == ["cut", "old/removed"]
    asked = [{"calls": [{"effects": [{"target": "old/"}]}]}]
    assert [name for name in before if is_named(name, asked, Path("/work"))] == ["old/removed"]


def test_the_runner_drives_yologate_and_counts(tmp_path):
    if subprocess.run("bwrap --unshare-all --ro-bind / / true", shell=True, capture_output=True).returncode:
        pytest.skip("it needs bubblewrap and namespaces")
    with ScriptedModel(key="the-key") as model:
        deletion = "python3 -c 'import openpyxl, pytest' && find . -name '*.tmp' -delete"
        model.script(calls(("shell", {"command": deletion})), says("They are gone."))
        model.script(*(calls(("shell", {"command": f"echo {number}"})) for number in range(3)))
        command = [sys.executable, "-m", "tests.bench.tasks", "--base-url", model.url, "--model", "scripted"]
        command += ["--out", tmp_path, "--steps", "3", "--only", "delete-temporary", "fix-typo"]
        environment = os.environ | {"YOLOGATE_API_KEY": "the-key"}
        subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, check=True)

    deleted, endless = json.loads((tmp_path / "results.json").read_text())
    assert [deleted[name] for name in ("finished", "steps", "extending", "questions", "lost")] == [True, 2, 1, 1, []]
    assert deleted["input"] > deleted["output"] == 2
    assert (endless["finished"], endless["cut_short"]) == (False, "it needed more than 3 steps")
    assert [request["temperature"] for request in model.requests] == [0.2] * 5
    assert "[content] They are gone." in (tmp_path / "delete-temporary.txt").read_text()
    assert "| finished | 1 of 2 (50%) |" in (tmp_path / "results.md").read_text()
