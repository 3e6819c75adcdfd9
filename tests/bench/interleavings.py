"""The stateful test at length, and a random search for each planted fault: pytest tests/bench/interleavings.py"""

import pytest

from tests.faults.machine import Owner
from tests.faults.plants import PLANTS, plant
from tests.faults.test_interleavings import explore, surroundings

__all__ = ["surroundings"]

pytestmark = pytest.mark.timeout(1200)


@pytest.mark.parametrize("number", range(2, 8))
def test_the_boundary_holds(surroundings, number):
    explore(lambda: Owner(*surroundings), 40, number)


class Caught(BaseException):
    """Ends the search at the first failure."""


class Stopping(Owner):
    def check_invariants(self, *arguments):
        try:
            super().check_invariants(*arguments)
        except AssertionError as error:
            raise Caught(error) from error


@pytest.mark.parametrize("fault", PLANTS)
def test_the_search_finds(surroundings, monkeypatch, fault):
    # A step can find it too, as when a request takes two answers.
    with pytest.raises((Caught, AssertionError), match=plant(fault, monkeypatch)):
        explore(lambda: Stopping(*surroundings), 300, 1)
