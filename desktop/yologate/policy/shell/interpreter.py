"""Follows a command as bash would, down every branch, noting what each part does."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator

from yologate.policy.shell import builtins, conditions, dispatch, redirects, rules, syntax
from yologate.policy.shell.expansion import Expander
from yologate.policy.shell.file_changes import ShellFileChanges
from yologate.policy.shell.findings import describe
from yologate.policy.shell.parser import parse
from yologate.policy.shell.partial_text import DONE, JOB, OPAQUE, SILENT, UNKNOWN, PipeData, known, shown
from yologate.policy.shell.scope import ExitScopes, Scope, ShellFrame, either
from yologate.policy.shell.syntax import Array, Node, Simple, Text, UnreadableError, Word
from yologate.policy.shell.words import ASSIGNMENT, MAX_NESTING, too_deep
from yologate.text.translation import tr

# A command costs 10, and a word 1.
MAX_WORK = 30_000
# Of processor time, for steps that each look at many files.
MAX_SECONDS = 3
MAX_PASSES = 6


class Interpreter:
    def __init__(self, disk: ShellFileChanges, may_fetch: Callable[[str], bool]) -> None:
        self.disk = disk
        self.findings = disk.findings
        self.may_fetch = may_fetch
        self.frame = ShellFrame()
        # Names made local by the function that is running, if one is.
        self.locals: list[str] | None = None
        self._work = 0
        self._deadline = time.thread_time() + MAX_SECONDS
        self._depth = 0

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK or (work >= 10 and time.thread_time() > self._deadline):
            raise UnreadableError(tr("It has too many steps to follow."))

    @contextlib.contextmanager
    def deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise too_deep()
        try:
            yield
        finally:
            self._depth -= 1

    def script(self, text: str) -> Node:
        """Text that is run as commands, such as eval's."""
        self.spend(len(text) // 20)
        if not known(text):
            self.findings.doubt(tr("It runs commands that are put together as it goes."))
        try:
            return parse(text.translate({ord(gap): "${UNTOLD}" for gap in set(text) if not known(gap)}))
        except UnreadableError as error:
            self.findings.doubt(str(error))
            return syntax.Block([])

    def isolated(self, node: Node, scope: Scope, stdin: PipeData = OPAQUE) -> PipeData:
        """Runs it in a shell of its own."""
        outer, part, self.frame = self.frame, self.findings.part, ShellFrame()
        with self.deeper():
            outcome = self.run(node, scope.copy(), stdin)
            ended = self._after_jumps(outcome.after, 0) or scope
            for text, when_set in self.frame.traps:
                # It may fire at any point since.
                possible = ended.copy()
                possible.variables |= when_set.variables
                self.run(self.script(text), (either(ended, possible) or ended).copy())
        plain = self.frame.orderly and not self.frame.traps and not self.frame.jumps
        self.frame, self.findings.part = outer, part
        return outcome.output if plain else OPAQUE

    def assign(self, scope: Scope, name: str, values: tuple[str, ...], export: bool = False) -> None:
        rule = rules.variables()
        seen = export or name in scope.environment or name in scope.exported or rule.is_special(name)
        if seen and not rule.is_harmless(name, values):
            self.findings.doubt(tr(rule.reason, name=name))
        scope.variables[name] = values
        if export:
            scope.exported |= {name}

    def run(self, node: Node, scope: Scope, stdin: PipeData = OPAQUE) -> ExitScopes:
        """`scope` is this call's to change."""
        self.spend(10 if isinstance(node, Simple) else 1)
        match node:
            case Simple():
                try:
                    return self._simple(node, scope, stdin)
                except (OSError, ValueError) as error:
                    self.findings.doubt(tr("What it names could not be looked at: {error}", error=error))
                    return ExitScopes(scope, scope)
            case syntax.Block(steps):
                return self._block(steps, scope, stdin)
            case syntax.Chain():
                return self._chain(node, scope)
            case syntax.Pipeline(stages):
                with self.disk.at_once():
                    for stage in stages:
                        stdin = self.isolated(stage, scope, stdin)
                return ExitScopes(scope, scope, stdin)
            case syntax.Negated(body):
                outcome = self.run(body, scope, stdin)
                return ExitScopes(outcome.failed, outcome.succeeded, outcome.output)
            case syntax.Subshell(body, background):
                output = self.isolated(body, scope, stdin)
                if background:
                    scope.variables["!"], self.frame.orderly = (JOB,), False
                return ExitScopes(scope, scope, output)
            case syntax.Redirected(body):
                return redirects.around(self, node.redirects, scope, stdin, lambda fed: self.run(body, scope, fed))
            case syntax.Test(words):
                return conditions.extended(self, words, scope)
            case syntax.Function(name, body):
                if name == "command_not_found_handle":
                    self.findings.doubt(tr("It changes how the shell behaves."))
                scope.functions = {**scope.functions, name: body}
                return ExitScopes(scope, None, SILENT)
        with self.deeper():
            after = self._control(node, scope, stdin)
        return ExitScopes(after, after)

    def _control(self, node: Node, scope: Scope, stdin: PipeData) -> Scope | None:
        match node:
            case syntax.If():
                return self._if(node, scope)
            case syntax.While():
                return self._while(node, scope, stdin)
            case syntax.For():
                return self._for(node, scope)
            case syntax.Case(words, bodies):
                for word in words:
                    Expander(self, scope).text(word)
                # One may fall through to the next.
                for body in bodies:
                    with self.disk.prediction.branch():
                        scope = either(scope, self.run(body, scope.copy()).after) or scope
        return scope

    def _if(self, choice: syntax.If, scope: Scope) -> Scope | None:
        ended: Scope | None = None
        undecided: Scope | None = scope
        for condition, body in (*choice.branches, (syntax.Block([]), choice.otherwise)):
            with self.disk.prediction.branch() if ended else contextlib.nullcontext():
                tested = self._if_reached(condition, undecided, scope)
            with self.disk.prediction.branch() if ended or tested.failed else contextlib.nullcontext():
                ended = either(ended, self._if_reached(body, tested.succeeded, scope).after)
            undecided = tested.failed
        return ended

    def _if_reached(self, node: Node, scope: Scope | None, otherwise: Scope) -> ExitScopes:
        if scope:
            return self.run(node, scope.copy())
        with self.disk.unreachable():
            self.run(node, otherwise.copy())
        return ExitScopes(None, None, SILENT)

    def _block(self, steps: list[Node], scope: Scope, stdin: PipeData) -> ExitScopes:
        outcome, outputs = ExitScopes(scope, None), []
        for step in steps:
            if after := outcome.after:
                outcome = self.run(step, scope := after, stdin if len(steps) == 1 else OPAQUE)
                outputs.append(outcome.output)
            else:
                self._if_reached(step, None, scope)
        return ExitScopes(outcome.succeeded, outcome.failed, PipeData.joined(outputs))

    def _chain(self, chain: syntax.Chain, scope: Scope) -> ExitScopes:
        outcome = self.run(chain.first, scope)
        for operator, links in itertools.groupby(chain.rest, key=lambda link: link[0]):
            with contextlib.ExitStack() as branches:
                for _, step in links:
                    ways = outcome.succeeded, outcome.failed
                    taken, passed = ways if operator == "&&" else ways[::-1]
                    if passed:
                        branches.enter_context(self.disk.prediction.branch())
                    then = self._if_reached(step, taken, scope := taken or scope)
                    output = OPAQUE if taken and passed else PipeData.joined([outcome.output, then.output])
                    if operator == "&&":
                        outcome = ExitScopes(then.succeeded, either(passed, then.failed), output)
                    else:
                        outcome = ExitScopes(either(passed, then.succeeded), then.failed, output)
        return outcome

    def _after_jumps(self, scope: Scope | None, start: int) -> Scope | None:
        for jumped in self.frame.jumps[start:]:
            self.spend(1)
            scope = either(scope, jumped)
        return scope and scope.copy()

    def _pass(self, body: Node, scope: Scope, stdin: PipeData = OPAQUE) -> Scope:
        """Runs the body of a loop or a function, which may be left early."""
        start = len(self.frame.jumps)
        return self._after_jumps(self.run(body, scope.copy(), stdin).after, start) or scope

    def _repeat(self, body: Node, scope: Scope) -> Scope:
        """Goes round until no more is forgotten."""
        view = self.disk.view
        for count in range(MAX_PASSES):
            after = either(scope, self._pass(body, scope)) or scope
            if after == scope and (count or view is self.disk.view):
                return after
            scope = after
        self.findings.doubt(tr("It has too many steps to follow."))
        return scope

    def _while(self, loop: syntax.While, scope: Scope, stdin: PipeData) -> Scope | None:
        line_loop = None if "read" in scope.functions else builtins.as_for_loop(loop, stdin)
        if line_loop:
            start = len(self.findings.commands)
            with self.disk.prediction.branch():
                scope = either(scope, self._for(line_loop, scope.copy())) or scope
            # A body that takes a few bytes of the same input changes the lines that follow.
            if not any(map(builtins.takes_bytes, self.findings.commands[start:])):
                return self.run(loop.condition, scope).after
        return self._repeat(syntax.Block([loop.condition, syntax.If([(Simple(), loop.body)], Simple())]), scope)

    def _for(self, loop: syntax.For, scope: Scope) -> Scope | None:
        values, start = Expander(self, scope).fields(loop.words), len(self.frame.jumps)
        if values and all(map(known, values)):
            for value in values:
                self.assign(scope, loop.name, (value,))
                scope = self._pass(loop.body, scope)
            return self._after_jumps(scope, start)
        for value in dict.fromkeys(values or [UNKNOWN]):
            entered = scope.copy()
            self.assign(entered, loop.name, (value,))
            scope = either(scope, self._repeat(loop.body, entered)) or scope
        return scope

    def _simple(self, command: Simple, scope: Scope, stdin: PipeData) -> ExitScopes:
        count = next((index for index, word in enumerate(command.words) if not _assigns(word)), len(command.words))
        rest = command.words[count:]
        if rest and syntax.bare(rest[0]) in builtins.DECLARATIONS:
            words = self._declaration(rest, scope)
        else:
            words = Expander(self, scope).fields(rest)
        self.findings.part = describe(words)

        prefixed = scope.copy() if count and words else scope
        names = [self._assignment(word, prefixed, words) for word in command.words[:count]]
        if not words:
            output = SILENT if names or not command.redirects else OPAQUE
            return redirects.around(self, command.redirects, scope, stdin, lambda _: ExitScopes(scope, scope, output))
        # Whether its redirections and later commands see them depends on the command and on bash's mode.
        forgotten, exported = dict.fromkeys(names, (UNKNOWN,)), scope.exported
        scope.variables |= forgotten

        def act(fed: PipeData) -> ExitScopes:
            scope.variables |= {name: prefixed.values(name) for name in names}
            scope.exported = prefixed.exported
            outcome = self._invoke(words, scope, fed)
            for after in filter(None, (outcome.succeeded, outcome.failed)) if names else ():
                after.variables |= forgotten
                after.exported &= exported
            return outcome

        counts = words[0] == "wc" and "wc" not in scope.functions
        return redirects.around(self, command.redirects, scope, stdin, act, shows=not counts)

    def _declaration(self, words: list[Word], scope: Scope) -> list[str]:
        """What follows `export` and its like is not split if it looks like an assignment."""
        expander, texts = Expander(self, scope), []
        for word in words:
            if found := _assigns(word):
                texts.append(found[0] + expander.text(found[1]))
            else:
                texts += expander.fields([word])
        return texts

    def _assignment(self, word: Word, scope: Scope, command: list[str]) -> str:
        start, value = _assigns(word) or ("", [])
        name, expander = start.rstrip("+="), Expander(self, scope)
        old = scope.values(name)
        if len(value) == 2 and isinstance(array := value[1], Array):
            values = (*(old if "+" in start else ()), *expander.fields(array.words))
        else:
            values = ((scope.value(name) if "+" in start else "") + expander.text(value), *old[1:])
        self.findings.part = describe(command or [f"{name}={' '.join(values)}"])
        if name != "IFS" or command[:1] != ["read"] or "read" in scope.functions:
            self.assign(scope, name, values, export=bool(command))
        return name

    def _invoke(self, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
        if words[0] not in scope.functions:
            return self.command(words, scope, stdin)
        body = scope.functions[words[0]]
        if body is None:
            self.findings.doubt(tr("It may or may not be a function."))
            return self.command(words, scope, stdin)
        local_names: list[str] = []
        outer, self.locals, before = self.locals, local_names, scope.copy()
        scope.variables["@"] = tuple(words[1:])
        with self.deeper():
            after = self._pass(body, scope, stdin)
        merged = either(before, after) or after
        after.variables |= {name: merged.values(name) for name in local_names} | {"@": before.values("@")}
        self.locals = outer
        return ExitScopes(after, after)

    def command(self, words: list[str], scope: Scope, stdin: PipeData) -> ExitScopes:
        """A built-in command or a program."""
        if builtin := conditions.BUILTINS.get(words[0]) or builtins.BUILTINS.get(words[0]):
            self.findings.commands.append([shown(word) for word in words])
            return builtin(self, words, scope, stdin)
        output = self.run_program(words, scope, stdin)
        return ExitScopes(scope, None if output is DONE else scope, output)

    def run_program(self, words: list[str], scope: Scope, stdin: PipeData) -> PipeData:
        return dispatch.run_program(self, words, scope, stdin)

    def apply_rule(self, program: str, arguments: list[str], scope: Scope, stdin: PipeData) -> PipeData:
        return dispatch.apply_rule(self, program, arguments, scope, stdin)


def _assigns(word: Word) -> tuple[str, Word] | None:
    """`name=` or `name+=`, and the value."""
    first = word[0]
    if isinstance(first, Text) and not first.quoted and (found := ASSIGNMENT.match(first.text)):
        return found[0], [Text(first.text[found.end() :], False), *word[1:]]
    return None
