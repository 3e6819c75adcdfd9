"""Programs that make, copy, move and remove files."""

import posixpath
import re
from pathlib import Path

from yologate.policy.shell.partial_text import DONE, OPAQUE, UNKNOWN, PipeData, known
from yologate.policy.shell.program_call import ProgramCall
from yologate.protocol.effects import Effect
from yologate.text.translation import tr

_DD_SETTINGS = {"if", "of", "bs", "ibs", "obs", "count", "skip", "seek", "status", "conv", "iflag", "oflag"}


def remove(call: ProgramCall) -> None:
    names = call.operands
    folders = call.rule.recursive == "always" or call.options.has(call.rule.recursive)
    if not folders and (call.program == "rmdir" or call.options.has("-d --dir")):
        folders = True
        names = [name for name in names if not (path := call.path(name, False)) or not _is_full(call, path)]
        if len(names) < len(call.operands):
            call.findings.doubt(tr("Which files it removes cannot be told."))
    call.disk.remove(call.scope.folder, names, folders)


def _is_full(call: ProgramCall, path: Path) -> bool:
    return call.disk.view.is_folder(path) and bool(call.disk.view.names(path))


def shred(call: ProgramCall) -> None:
    if call.options.has("-u --remove"):
        remove(call)
        return
    for name in call.operands:
        call.disk.write(call.path(name), derived=False)


def _pairs(call: ProgramCall) -> list[tuple[str, str]]:
    """Each source with its new name, for cp, mv, ln and install."""
    sources, folder = call.operands, call.options.last("-t --target-directory")
    if not folder:
        if len(sources) < 2:
            sources = [*sources, "." if call.program == "ln" else UNKNOWN]
        *sources, folder = sources
        follows = call.program != "ln" or not call.options.has("-n --no-dereference")
        path = call.path(folder, follows)
        into = len(sources) > 1 or (path is not None and call.disk.view.is_folder(path))
        if not into or call.options.has("-T --no-target-directory"):
            return [(source, folder) for source in sources]
    return [(source, posixpath.join(folder, posixpath.basename(source.rstrip("/")))) for source in sources]


def _is_kept(call: ProgramCall, path: Path | None) -> bool:
    """With no terminal, -i is answered with a no."""
    keeps = call.options.has("-n --no-clobber") and not call.options.has("-f --force")
    if kept := bool(keeps and path and call.disk.view.exists(path) and not call.disk.view.is_folder(path)):
        call.disk.routine(tr("It changes nothing that is there."))
    return kept


def copy(call: ProgramCall) -> None:
    options = call.options
    recursive = options.has(call.rule.recursive)
    follows = options.has("-L --dereference") or not (recursive or options.has("-P -d --no-dereference"))
    for source, name in _pairs(call):
        origin, path = call.path(source, follows), call.path(name)
        if origin and call.disk.view.is_folder(origin) and not recursive:
            call.disk.routine(tr("It changes nothing that is there."))
        elif not _is_kept(call, path):
            with call.disk.uncertain(options.has("-n --no-clobber -u --update -i -b --backup")):
                call.disk.transfer(origin, path, move=False, follow=follows)


def install(call: ProgramCall) -> None:
    _check_mode(call, call.options.last("-m --mode"))
    if call.options.has("-d --directory"):
        make_folder(call)
        return
    for source, name in _pairs(call):
        path = call.path(name, follow=False)
        if path and call.options.has("-D"):
            call.disk.make_folder(path.parent)
        call.disk.transfer(call.path(source), path, move=False)


def move(call: ProgramCall) -> None:
    for source, name in _pairs(call):
        if not _is_kept(call, path := call.path(name, follow=False)):
            with call.disk.uncertain(call.options.has("-u --update -i -b --backup")):
                call.disk.transfer(call.path(source, follow=False), path, move=True)


def link(call: ProgramCall) -> None:
    for source, name in _pairs(call):
        path = call.path(name, follow=False)
        if path and call.disk.view.exists(path) and not call.options.has("-f --force"):
            call.disk.routine(tr("It changes nothing that is there."))
        elif not call.options.has("-s --symbolic"):
            call.disk.transfer(call.path(source, follow=False), path, move=False)
            call.findings.doubt(tr("A hard link lets one file be changed under another name."))
        elif call.options.has("-r --relative"):
            call.disk.link(path, str(call.path(source) or UNKNOWN))
        else:
            call.disk.link(path, source)


def make_folder(call: ProgramCall) -> PipeData:
    parents, disk = call.program == "install" or call.options.has("-p --parents"), call.disk
    sure = bool(call.operands) and all(name in ("-p", "--parents") for name, _ in call.options.given)
    for name in call.operands:
        path = call.path(name)
        sure &= bool(name) and path is not None and (parents or not disk.view.exists(path)) and disk.can_make(path)
        disk.make_folder(path, parents)
        sure &= path is not None and disk.view.is_folder(path)
    return DONE if sure else OPAQUE


def touch(call: ProgramCall) -> None:
    for path in map(call.path, call.operands):
        if path and not call.disk.view.exists(path) and not call.options.has("-c --no-create"):
            call.disk.write(path, "")
        else:
            call.disk.edit(path, tr("Its content stays the same."), keeps_content=True)


def _check_mode(call: ProgramCall, mode: str) -> None:
    if not known(mode):
        call.doubt()
    elif re.fullmatch(r"0*[2-7][0-7]{3}|.*[+=][rwxXt]*s.*", mode):
        reason = tr("It would run with its owner's rights, whoever starts it.")
        call.findings.add(Effect("system", call.findings.part, reason))


def change_mode(call: ProgramCall) -> None:
    # `chmod -x FILE` gives the mode as if it were an option.
    skip = not call.options.has("-r -w -x")
    _check_mode(call, "".join(call.operands[:skip]) if call.program == "chmod" else "")
    for name in call.operands[skip:]:
        call.disk.edit(call.path(name), tr("Its permissions change."), keeps_content=True)
    if call.program != "chmod":
        call.doubt()


def tee(call: ProgramCall) -> PipeData:
    for name in call.operands:
        call.disk.redirect(call.path(name), call.stdin, append=call.options.has("-a --append"))
    return call.stdin


def truncate(call: ProgramCall) -> None:
    size = call.options.last("-s --size")
    for path in map(call.path, call.operands):
        if size == "0":
            call.disk.write(path, "")
        else:
            call.disk.write(path, derived=True)


def dd(call: ProgramCall) -> None:
    settings = dict(operand.partition("=")[::2] for operand in call.operands)
    if not settings.keys() <= _DD_SETTINGS:
        call.doubt()
    if "if" in settings:
        call.disk.read(call.path(settings["if"]))
    if "of" in settings:
        partial = "seek" in settings or "notrunc" in settings.get("conv", "")
        call.disk.write(call.path(settings["of"]), derived=partial)


def temporary(call: ProgramCall) -> PipeData:
    options = call.options
    template = next(iter(call.operands), "tmp.XXXXXXXXXX")
    default = call.scope.setting("TMPDIR") or call.disk.temporary.as_posix()
    placed = options.has("-p --tmpdir -t") or not call.operands
    folder = options.last("-p --tmpdir") or default if placed else ""
    # A name that nothing has, in place of the random one.
    name = re.sub("X{3,}", rf"\g<0>{len(call.findings.commands)}", template) + options.last("--suffix")
    path = call.path(name := posixpath.join(folder, name), follow=False)
    if path is None or call.disk.view.exists(path) or "XXX" not in template or not call.disk.can_enter(path.parent):
        call.doubt()
        return OPAQUE
    if not (call.disk.is_temporary(path) or call.disk.workspace.contains(path)):
        call.disk.check_place(path.parent, folder=True)
        return OPAQUE
    if options.has("-d --directory"):
        call.disk.make_folder(path, parents=False)
    else:
        call.disk.write(path, "")
    return PipeData.of(name + "\n")
