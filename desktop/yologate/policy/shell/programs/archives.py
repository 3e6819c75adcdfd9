"""Programs that pack and unpack files."""

import dataclasses

from yologate.policy.shell.program_call import ProgramCall
from yologate.text.translation import tr

_SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd": ".zst"}


def _unpack(call: ProgramCall, folder: str) -> None:
    call.findings.doubt(tr("What unpacking it would replace cannot be told."))
    call.disk.check_place(call.path(folder), folder=True)


def tar(call: ProgramCall) -> None:
    if call.arguments and not call.arguments[0].startswith("-"):
        # In the old form, the values follow the whole bundle of letters.
        letters, *rest = call.arguments
        arguments = []
        for option in (f"-{letter}" for letter in letters):
            arguments += [option, rest.pop(0)] if option in call.rule.valued_names and rest else [option]
        call = dataclasses.replace(call, options=call.rule.split(arguments + rest))
    options = call.options
    archive, folders = options.last("-f --file", "-"), options.all("-C --directory")
    # An archive named host:file is reached through a remote shell.
    if options.unlisted or ":" in archive or len(folders) > 1:
        call.doubt()
    if options.has("-c --create"):
        for scope in (call.scope, *map(call.within, folders)):
            # Whether a name comes before or after -C decides which folder it is in.
            if scope is not call.scope or not folders or _names_before_folder(call):
                for name in call.operands:
                    call.disk.read_tree(call.disk.find(scope.folder, name), follow=options.has("-h --dereference"))
        call.disk.recode()
        if archive != "-":
            # Packing the same files again loses nothing, which only the run shows.
            call.disk.write(call.path(archive), derived=True)
        return
    call.read(archive)
    if options.has("-x --extract") and not options.has("-O --to-stdout"):
        _unpack(call, options.last("-C --directory", "."))
    elif options.has("-x --extract") or not options.has("-t --list"):
        call.findings.doubt(tr("The archive may hold credentials."))


def _names_before_folder(call: ProgramCall) -> bool:
    at = next((index for index, word in enumerate(call.arguments) if word.startswith(("-C", "--directory"))), None)
    return at is None or any(word in call.operands for word in call.arguments[:at])


def compress(call: ProgramCall) -> None:
    options = call.options
    for name in call.operands:
        call.read(name)
        if options.has("-c --stdout -l --list -t --test") or name == "-":
            continue
        packs = call.program in _SUFFIXES and not options.has("-d --decompress")
        result = call.path(name + _SUFFIXES[call.program] if packs else name.rpartition(".")[0] or name, follow=False)
        if packs and options.has("-k --keep") and result and not call.disk.view.exists(result):
            call.disk.write(result)
        else:
            call.disk.check_place(result)
            call.disk.check_place(call.path(name, follow=False))
            call.findings.doubt(tr("It puts a packed or unpacked file in the place of another."))


def zip_files(call: ProgramCall) -> None:
    archive, *names = call.operands or ["-"]
    for name in names:
        call.disk.read_tree(call.path(name), follow=True)
    # An archive that exists is updated.
    call.disk.write(call.path(archive if "." in archive else f"{archive}.zip"), derived=True)


def unzip(call: ProgramCall) -> None:
    for name in call.operands[:1]:
        call.read(name)
    if not call.arguments or call.arguments[0] not in ("-l", "-t", "-v") or call.options.has("-p -c"):
        _unpack(call, call.options.last("-d", "."))
