"""The examples in resources/rules."""

import pytest

from tests.support.shell import outcome_of
from yologate.policy.shell import rules
from yologate.policy.shell.programs.handlers import HANDLERS


def verdict(analysis):
    outcome = outcome_of(analysis)
    return "build" if outcome == "unknown" and analysis.builds else outcome


@pytest.mark.parametrize("rule", rules.all_rules(), ids=lambda rule: rule.commands[0][:30])
def test_examples(rule, look, monkeypatch):
    chosen, select = [], rules.select
    monkeypatch.setattr(rules, "select", lambda *command: chosen.append(select(*command)) or chosen[-1])

    def is_judged_by_rule(command):
        chosen.clear()
        return verdict(look(command)) == rule.does and any(found and found[0] is rule for found in chosen)

    assert rule.match and rule.not_match and rule.reason.endswith(".")
    assert [command for command in rule.match if not is_judged_by_rule(command)] == []
    assert [command for command in rule.not_match if is_judged_by_rule(command)] == []
    if rule.does in ("read", "run"):
        assert [command for command in rule.not_match if verdict(look(command)) == rule.does] == []


def test_every_handler_is_named_by_a_rule_and_exists():
    assert {rule.handler for rule in rules.all_rules()} == HANDLERS.keys()


def test_variables(look):
    rule = rules.variables()
    assert [command for command in rule.match if verdict(look(command)) != "unknown"] == []
    assert [command for command in rule.not_match if verdict(look(command)) != "read"] == []
