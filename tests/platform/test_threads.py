import itertools
import time

import pytest

from yologate.platform.threads import Courtesy


@pytest.mark.parametrize(("apart", "gives_way"), [(0.0001, True), (0.01, False)])
def test_only_a_flood_gives_way(monkeypatch, apart, gives_way):
    pauses, courtesy = [], Courtesy()
    with monkeypatch.context() as patch:
        patch.setattr(time, "perf_counter", itertools.count(1, apart).__next__)
        patch.setattr(time, "sleep", pauses.append)
        for _ in range(100):
            courtesy.give_way()
    assert bool(pauses) == gives_way
    assert len(pauses) < 10
