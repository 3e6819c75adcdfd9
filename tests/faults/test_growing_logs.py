"""A program goes on writing its log while the question about that log is shown."""

import pytest

from tests.faults.days.day import Reaction, new_day
from tests.support.backends import on_walled_backends
from tests.support.chat import shell, write_file

pytestmark = [on_walled_backends, pytest.mark.timeout(300)]


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (shell("rm holder.log"), "Deleted: holder.log"),
        (shell("echo > holder.log"), "Changed: holder.log"),
        (shell("echo more >> holder.log; rm a.txt"), "Deleted: a.txt"),
        (("delete", {"path": "holder.log"}), "Deleted: holder.log"),
        (write_file("holder.log", ""), "another program has holder.log open"),
    ],
)
def test_it_is_asked_once(backend, call, told):
    with new_day(backend) as day:
        day.set_mode(is_yolo=True)
        day.work([call], [Reaction("yes")] * 3)
        assert day.counts["questions"] == 1
        assert told in "\n".join(day.story)
