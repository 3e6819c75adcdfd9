"""git's work within a repository."""

import re

from yologate.policy.shell import rules
from yologate.policy.shell.git_repository import ShellRepository
from yologate.policy.shell.host import ProgramHost
from yologate.policy.shell.options import split_options
from yologate.policy.shell.partial_text import NUMBER, OPAQUE, PipeData, known, shown
from yologate.policy.shell.program_call import ProgramCall
from yologate.policy.shell.programs import files, simple
from yologate.policy.shell.scope import Scope
from yologate.policy.shell.script_files import note_scripts
from yologate.protocol.effects import Access, Effect
from yologate.text.translation import tr
from yologate.workspace.sensitive_paths import is_secret, path_rule

_GLOBAL_FLAGS = ("--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs", "--no-replace-objects")
_GLOBAL_VALUES = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
_SHOWS_PATCHES = "-p -u -U -L -c --patch --cc --unified --word-diff --color-words --patch-with-stat --patch-with-raw"
_NAMES_ONLY = "--stat --name-only --name-status --numstat --shortstat --quiet -s --no-patch"
_PATHSPEC = re.compile(r"[*?\[]|^:")


def enter_repository(shell: ProgramHost, arguments: list[str], scope: Scope) -> tuple[list[str], Scope]:
    """Takes off the options that come before the subcommand."""
    options = split_options(arguments, _GLOBAL_FLAGS, _GLOBAL_VALUES, stops=True)
    findings, disk, scope = shell.findings, shell.disk, scope.copy()
    for name, value in options.given:
        if name == "-C":
            scope.enter(disk.find(scope.folder, value))
        elif name not in _GLOBAL_FLAGS and not (name == "-c" and rules.variables().is_harmless_to_git(value)):
            findings.doubt(tr("What {option} would make it do is not known.", option=f"{name} {value}".strip()))
    if options.given:
        findings.commands.append(["git", *map(shown, options.operands)])
    if scope.folder is None:
        findings.doubt(tr("Which repository it works in cannot be told."))
    elif repository := ShellRepository.around(disk.view, scope.folder):
        if setting := repository.program_setting():
            findings.doubt(tr("The repository's {setting} may make git run a program.", setting=setting))
        # Nothing guards the settings in a git folder of another name.
        if disk.workspace.contains(repository.folder) and ".git" not in repository.folder.parts:
            findings.doubt(tr("Which repository it works in cannot be told."))
    return options.operands, scope


def repository_of(call: ProgramCall) -> ShellRepository | None:
    return ShellRepository.around(call.disk.view, call.scope.folder) if call.scope.folder else None


def show(call: ProgramCall) -> None:
    """A subcommand that can print what is in files, now or in history."""
    options = call.options
    compares_files = options.has("--no-index") or not repository_of(call)
    patches = options.has(_SHOWS_PATCHES)
    hidden = not patches and (call.subcommand == ["log"] or options.has(_NAMES_ONLY))
    for operand in (*simple.file_operands(call), *options.all("-L")):
        name = operand.rpartition(":")[2]
        path = next(iter(call.disk.mention(call.scope.folder, [name])), None)
        if hidden and name == operand:
            continue
        if is_secret(name) and path and not call.disk.view.exists(path):
            opens = Access(read=(str(path),))
            call.findings.add(Effect("secret", name, tr(path_rule("secret").reason), opens=opens))
        elif path and (compares_files or not call.disk.workspace.contains(path)):
            call.disk.read_tree(path, follow=False)
        elif path or not known(name.replace(NUMBER, "")):
            call.disk.read(path)


def name_revision(call: ProgramCall) -> PipeData:
    arguments, repository = call.arguments[1:], repository_of(call)
    if repository and arguments == ["--show-toplevel"]:
        return PipeData.of(f"{repository.top.as_posix()}\n")
    asks_for_folder = arguments in (["--git-dir"], ["--git-path", "hooks"])
    if repository and asks_for_folder and not repository.config.value("core.hookspath"):
        return PipeData.of(f"{repository.folder.joinpath(*arguments[1:]).as_posix()}\n")
    if arguments in (["--show-current"], ["--abbrev-ref", "HEAD"]):
        settled = repository and repository.branch and not call.disk.stale
        return PipeData.of(f"{repository.branch}\n") if repository and settled else OPAQUE
    revisions = [word for word in arguments if word not in ("--short", "--verify")]
    named = call.subcommand == ["merge-base"] or (len(revisions) == 1 and re.fullmatch(r"HEAD[~^\d]*", revisions[0]))
    # A commit's name is one word that is no option and runs nothing, as a number is.
    return PipeData.of(NUMBER + "\n") if named else OPAQUE


def work(call: ProgramCall) -> None:
    """A subcommand that changes the repository and keeps all that leaves the tree."""
    simple.use_operands(call)
    repository = repository_of(call)
    if repository and call.scope.folder and not call.disk.workspace.contains(call.scope.folder):
        call.disk.check_place(repository.top, folder=True)
    elif repository and not call.disk.workspace.contains(repository.folder):
        call.disk.check_place(repository.folder, folder=True)
    hooks = repository.hooks() if repository else []
    # Staging runs only the hook for the index.
    if call.subcommand in (["add"], ["restore"]):
        hooks = [hook for hook in hooks if hook.name == "post-index-change"]
    if hooks := [hook for hook in hooks if hook.name != "pre-push"]:
        call.findings.doubt(tr("It may run the hook {path}.", path=call.disk.workspace.show(hooks[0])))
        note_scripts(call.disk, call.scope.folder, list(map(str, hooks)), [])
    call.disk.routine(call.reason, unpredicted=call.subcommand[0] not in ("add", "commit", "tag", "fetch", "config"))


def start(call: ProgramCall) -> None:
    call.disk.check_place(call.path(next(iter(call.operands), ".")), folder=True)
    call.disk.routine(call.reason)


def add_work_tree(call: ProgramCall) -> None:
    start(call)
    work(call)


def lose(call: ProgramCall) -> None:
    call.disk.unnamed_loss("delete" if call.rule.does == "delete" else "overwrite", call.reason)


def drop_branch(call: ProgramCall) -> None:
    repository = repository_of(call)
    if repository and all(known(name) and not repository.has_branch(name) for name in call.operands):
        call.findings.doubt(tr("It removes a branch that is not there yet."))
    else:
        lose(call)


def _may_exist(call: ProgramCall, name: str) -> bool:
    return bool(_PATHSPEC.search(name)) or (path := call.path(name, False)) is None or call.disk.view.exists(path)


def restore(call: ProgramCall) -> None:
    if call.options.unlisted or any(_may_exist(call, name) for name in call.operands):
        lose(call)
    else:
        call.findings.doubt(tr("Which files it replaces cannot be told."))


def checkout(call: ProgramCall) -> None:
    """It switches branches, or it restores files."""
    names, repository = call.operands, repository_of(call)
    if call.options.divider is not None:
        paths = names[max(call.options.divider - 1, 0) :]
    elif call.options.has("-b") or not names:
        paths = []
    elif len(names) == 1 and not known(names[0]):
        call.doubt()
        paths = []
    else:
        is_branch = repository and repository.has_branch(names[0])
        paths = names[1:] if is_branch else names
    if any(_may_exist(call, name) for name in paths):
        call.disk.unnamed_loss("overwrite", tr("It discards changes that are not committed."))
    else:
        work(call)


def remove(call: ProgramCall) -> None:
    if any(_PATHSPEC.search(name) for name in call.operands) or call.options.unlisted:
        lose(call)
        return
    folders = [name for name in call.operands if call.is_folder(name)]
    # Only what is tracked goes, so a folder may stay.
    if any(call.path(name) == call.scope.folder for name in folders):
        lose(call)
    else:
        files.remove(call)


def configure(call: ProgramCall) -> None:
    key, *value = call.operands or [""]
    if call.options.has("--global --system"):
        name = "/etc/gitconfig" if call.options.has("--system") else (call.disk.home / ".gitconfig").as_posix()
        call.disk.check_place(call.path(name))
    elif rules.variables().is_harmless_to_git(f"{key}={' '.join(value)}"):
        work(call)
    else:
        call.findings.doubt(tr("The setting may make git run a program."))
