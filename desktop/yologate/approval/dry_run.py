"""What the policy would make of a command's text, without running it."""

from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from yologate.approval.predicted_effects import can_run_first, effects_before_running, named_paths
from yologate.platform.processes import child_environment
from yologate.policy.fetch_rules import FetchRules, project_remotes
from yologate.policy.shell.analysis import analyse
from yologate.policy.user_rules import load_rules
from yologate.policy.verdict import judge
from yologate.policy.wording import describe
from yologate.protocol.effects import boundary_kinds
from yologate.sandbox.backend import Backend
from yologate.text.translation import tr
from yologate.workspace.changes import FileView
from yologate.workspace.workspace import Workspace


class Explained(NamedTuple):
    verdict: Literal["allow", "contain", "ask", "refuse"]
    kinds: list[str]
    reason: str


class DryRun:
    def __init__(
        self, workspace: Workspace, backend: Backend, environment: Mapping[str, str], tools: Collection[str]
    ) -> None:
        self._workspace, self._rules = workspace, load_rules(workspace.root, tools, workspace.further)
        self._backend = backend
        self._environment = child_environment(environment)
        self._fetches = FetchRules(lambda _: False, lambda _: False, project_remotes(self._workspace.root), environment)

    def of(self, command: str, yolo: bool) -> Explained:
        rules, workspace = self._rules, self._workspace
        analysis = analyse(
            command,
            workspace,
            FileView(),
            environment=self._environment,
            may_fetch=self._fetches.is_plain,
            is_authored=lambda _: False,
        )
        declared = [*analysis.effects, *rules.about_commands(analysis.commands)]
        declared += rules.about_call("shell", declared, named_paths(declared, workspace), workspace)
        reasons = " ".join(dict.fromkeys(effect.reason for effect in declared))
        # As in safe mode, where a loss that the text shows is never left to be found by running.
        effects = effects_before_running(command, declared, self._backend, yolo=False, is_allowed=lambda _: False)
        is_contained = any(effect.kind == "unknown" and effect not in effects for effect in declared)
        # A run on an overlay needs no yes, in safe mode either.
        verdict = judge(effects, yolo or (is_contained and can_run_first(declared, self._backend)))
        if verdict == "allow" and is_contained:
            return Explained("contain", [], f"{reasons} {tr('It runs contained, and is judged by what it does.')}")
        reason = f"{describe(effects).headline}. {reasons}".strip() if effects else tr("It only reads.")
        return Explained(verdict, list(boundary_kinds(effects)), reason)
