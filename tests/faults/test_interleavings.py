import contextlib

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.faults.machine import Clock, Owner
from tests.faults.plants import PLANTS, plant
from tests.faults.workloads import respond


@pytest.fixture
def surroundings(model, tmp_path, monkeypatch, qapp):
    model.respond = respond
    with contextlib.closing(Clock(monkeypatch)) as clock:
        yield tmp_path, monkeypatch, clock, qapp


def explore(make_machine, examples, number):
    # A failure may depend on how far a turn had come, so it cannot be shrunk.
    chosen = settings(
        max_examples=examples, stateful_step_count=30, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(number)(make_machine), settings=chosen)


@pytest.mark.timeout(600)
def test_the_boundary_holds_whatever_the_order(surroundings):
    explore(lambda: Owner(*surroundings), examples=8, number=1)


def take_every_kind_of_step(owner):
    steps = [
        lambda: owner.ask_for_work("work", ["edit", "delete"], 0, True),
        lambda: owner.type_an_answer(0, "only 1", False, 1),
        lambda: owner.ask_for_work("other", ["delete"], 0, True),
        lambda: owner.turn_yolo_on("other", "/yolo 30m", 0),
        lambda: owner.type_an_answer(0, "no", False, 0),
        lambda: owner.let_time_pass(45),
        lambda: owner.ask_for_work_and_put_it_off("work", ["delete"], 0),
        lambda: owner.type_an_answer(0, "yes", False, 0),
        lambda: owner.change_the_files_of_a_parked_request(0, True),
        lambda: owner.put_it_off(0, True, 0),
        lambda: owner.answer_all_that_is_parked_on_both_surfaces_at_once(True),
        lambda: owner.answer_all_that_is_parked_on_both_surfaces_at_once(True),
        lambda: owner.allow_scratch_files_from_now_on("other", 0, "safe"),
        lambda: owner.put_it_off(0, False, 0),
        lambda: owner.allow_scratch_files_from_now_on("other", 1, "take it back"),
    ]
    with contextlib.ExitStack() as ending:
        ending.callback(owner.teardown)
        for step in steps:
            step()
            owner.let_it_work()
            owner.nothing_is_lost_and_nothing_runs_unapproved_or_twice()
            owner.every_surface_knows_the_mode()


def test_those_steps_pass_with_no_fault(surroundings):
    take_every_kind_of_step(owner := Owner(*surroundings))
    assert [it.status for it in owner.errands["work"].values()] == ["ok", "denied", "ok"]
    assert [it.status for it in owner.errands["other"].values()] == ["denied", "ok", "parked", "ok", ""]


@pytest.mark.parametrize("fault", PLANTS)
def test_its_checks_catch_a_planted_fault(surroundings, monkeypatch, fault):
    with pytest.raises(AssertionError, match=plant(fault, monkeypatch)):
        take_every_kind_of_step(Owner(*surroundings))
