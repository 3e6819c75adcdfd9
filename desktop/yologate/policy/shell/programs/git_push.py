"""Which commits a push would send: a list to show, and a fingerprint to which a yes is bound."""

import contextlib
import hashlib
import os
import re

from yologate.policy.shell.git_repository import ShellRepository
from yologate.policy.shell.program_call import ProgramCall
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.workspace.git.discovery import git_folder_of
from yologate.workspace.git.process import GitError, GitProcess
from yologate.workspace.git.repository import Repository

MAX_SHOWN = 50
MAX_SUBJECT = 100

_HEADS, _TAGS = "refs/heads/", "refs/tags/"
# Where git looks for a short name, in its order.
_PLACES = ("", "refs/", _TAGS, _HEADS, "refs/remotes/")
_SOURCE = re.compile(r"(?P<name>\w[\w./+-]*|@)(?P<steps>(?:[~^]\d*)*)")


def _below(repository: Repository, *tops: str) -> dict[str, str]:
    return {
        name: tip for name in sorted(repository.ref_names()) if name.startswith(tops) and (tip := repository.ref(name))
    }


def _tips(call: ProgramCall, found: ShellRepository, repository: Repository) -> dict[str, str]:
    """Revisions by the names that they are pushed from. Where that cannot be told, every branch and tag."""
    options, config = call.options, found.config
    if options.has("-d --delete"):
        return {}
    specs = call.operands[1:] if call.subcommand == ["push"] else ["HEAD"]
    is_configured = not specs and (
        config.value("push.default") == "matching"
        or any(re.fullmatch(r"remote\..+\.(push|mirror)", key) for key, _ in config.settings)
    )
    if is_configured or options.has("--all --branches --mirror") or {":", "+:"} & set(specs):
        return _below(repository, _HEADS, _TAGS)
    tips = _below(repository, _TAGS) if options.has("--tags --follow-tags") or config.value("push.followtags") else {}
    for spec in specs or ([] if options.has("--tags") else ["HEAD"]):
        if not (source := spec.removeprefix("+").partition(":")[0]):
            continue
        parts = _SOURCE.fullmatch(source)
        name = parts["name"].replace("@", "HEAD") if parts and ".." not in source else ""
        places = [it for it in _PLACES if it or name == "HEAD" or name.startswith("refs/")] if name else []
        tip = next(filter(None, (repository.ref(place + name) for place in places)), None)
        if parts and (tip or re.fullmatch("[0-9a-f]{4,64}", name)):
            tips[source] = (tip or name) + parts["steps"]
        else:
            tips |= _below(repository, _HEADS, _TAGS)
    return tips


def _commits(call: ProgramCall, repository: Repository, tips: dict[str, str]) -> list[str]:
    """Those that the remote is not known to have."""
    remote = call.options.last("--repo") or next(iter(call.operands), "")
    has = _below(repository, f"refs/remotes/{remote}/" if remote else "refs/remotes/")
    lines = [*tips.values(), *(f"^{tip}" for tip in has.values())]
    listed = repository.git(
        "log", "--format=%h %s", f"--max-count={MAX_SHOWN + 1}", "--ignore-missing", "--stdin", lines=lines
    )
    commits = [f"+{one_line(line.decode(errors='replace'), MAX_SUBJECT)}" for line in listed.splitlines()]
    return [*commits[:MAX_SHOWN], "+…"] if len(commits) > MAX_SHOWN else commits


def _uncommitted(found: ShellRepository, repository: Repository) -> bytes:
    """What a commit could take: the index, and the files that differ from it or are new."""
    index = repository.view.locate(repository.folder / "index")
    places = {"GIT_WORK_TREE": str(found.top), **({"GIT_INDEX_FILE": str(index)} if index else {})}
    exclude = repository.view.locate(repository.common / "info" / "exclude")
    options = ["--exclude-standard", *([f"--exclude-from={exclude}"] if exclude else [])]
    names = repository.git("-C", str(found.top), "ls-files", "-z", "--modified", "--others", *options, **places)
    prints = (
        name + found.view.fingerprint(found.top / os.fsdecode(name)).encode() for name in names.split(b"\0") if name
    )
    return b"\0".join([repository.index_listing, *prints])


def pushed_commits(call: ProgramCall, found: ShellRepository) -> tuple[str, str]:
    """The list, in the form of a diff, and the fingerprint."""
    digest, lines = hashlib.blake2b(digest_size=12), list[str]()
    # What the command does first may make or choose the commits, so all that they could come from counts.
    is_open = call.findings.doubted or any(it.kind == "run" and "git" in it.target for it in call.findings.found)
    with contextlib.closing(GitProcess(call.disk.workspace)) as process, contextlib.suppress(GitError):
        repository = Repository(found.view, git_folder_of(found.view, found.top) or found.folder, process)
        tips = _tips(call, found, repository)
        every = _below(repository, _HEADS, _TAGS) | {"HEAD": repository.head or ""} if is_open else {}
        digest.update(os.fsencode(repr((tips, every, found.branch if "HEAD" in tips else ""))))
        shown = {found.branch or name if name == "HEAD" else name: tip for name, tip in tips.items()}
        lines += [f"@@ {one_line(name)}: {tip[:7]} @@" for name, tip in list(shown.items())[:MAX_SHOWN]]
        if is_open:
            lines.append(f"@@ {tr('And any commit that the command makes before it pushes')} @@")
        lines += _commits(call, repository, tips) if tips else []
        if is_open and found.top != found.folder:
            digest.update(_uncommitted(found, repository))
    return "".join(f"{line}\n" for line in lines), digest.hexdigest()
