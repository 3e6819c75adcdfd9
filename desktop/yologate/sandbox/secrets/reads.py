"""Tells the secrets that a command read on purpose, without showing them, from those that it read incidentally."""

import fnmatch
import os
import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from yologate.protocol.effects import Access, Effect
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.secrets.decoys import Decoys
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.workspace.sensitive_paths import compile_patterns
from yologate.workspace.user_folders import is_ordinary

# Programs read these whenever they start, whether or not they need to sign in.
_READ_AT_START = compile_patterns(
    """
    .netrc _netrc .git-credentials .config/git/credentials .cargo/credentials* .pgpass .my.cnf .Xauthority
    .docker/config.json .bash_history .zsh_history .cache/huggingface/token .gem/credentials .env .envrc
    """.split()  # noqa: SIM905
)
# Their libraries read these even in a test that reaches no service.
_READ_BY_LIBRARIES = compile_patterns([".aws", ".boto", ".azure", ".kube", ".config/gcloud"])
# These go through files without taking their settings from them.
_FILE_TOOLS = frozenset(
    """
    grep egrep fgrep rg ag ack find fd xargs git diff cmp tar zip gzip cp mv rm ln rsync chmod mkdir touch du file stat
    wc cat head tail sort uniq cut sed awk tr nl tee ls tree md5sum sha1sum sha256sum shasum cksum cloc tokei
    echo printf test [ cd pwd read true false
    """.split()  # noqa: SIM905
)


def is_named(path: Path, names: Collection[str]) -> bool:
    patterns = (name for name in names if name.strip(".*?") and name.count("*") in (1, 2))
    return (path.name in names and path.name != "config") or any(fnmatch.fnmatchcase(path.name, p) for p in patterns)


def only_handles_files(job: CommandJob) -> bool:
    return _FILE_TOOLS.issuperset(job.parsed.programs)


def wanted_secrets(
    job: CommandJob, decoys: Decoys, read: Collection[Path], failed: bool, blocked: Sequence[Effect]
) -> set[Path]:
    if not read:
        return set()
    # After a yes, these would be sent with a decoy's values to sign in.
    requests = [effect.target for effect in blocked if effect.opens.requests or effect.opens.hosts]

    def is_wanted(path: Path) -> bool:
        if is_named(path, job.parsed.read_names):
            return True
        if job.workspace.contains(path) or is_ordinary(job.workspace, path.parent):
            # A search of its folder reads it too.
            return bool(requests)
        if _READ_AT_START.search(str(path)):
            hosts = re.findall(r"machine\s+(\S+)", os.fsdecode(decoys.contents[path]))
            return any(f"//{host}" in target for host in hosts for target in requests)
        return failed or bool(requests) or not _READ_BY_LIBRARIES.search(str(path))

    return set(filter(is_wanted, read))


def ssh_keys_effect(job: CommandJob, home: Path, blocked: Sequence[Effect]) -> list[Effect]:
    """An SSH connection is of no use without the keys, so one question covers both."""
    keys = home / ".ssh"
    if not any(effect.target.endswith(":22") for effect in blocked) or any(map(keys.is_relative_to, job.allowed.read)):
        return []
    needed = [path for path in (str(keys), job.environment.get("SSH_AUTH_SOCK", "")) if os.path.exists(path)]
    shown, reason = job.workspace.show(keys, folder=True), tr("It would sign in with your SSH keys.")
    return [Effect("secret", shown, reason, opens=Access(read=tuple(needed)))] if needed else []


def decoy_notices(job: CommandJob, decoys: Decoys, read: Collection[Path]) -> list[str]:
    """For the secrets that a program may have taken its settings from, with no idea that they were not real."""
    workspace = job.workspace
    loaded = [path for path in sorted(read) if workspace.contains(path) and decoys.mark in decoys.contents[path]]
    if not loaded or only_handles_files(job):
        return []
    return [
        tr(
            "[Yologate gave this command stand-in values for the credentials in {path}. "
            "If it needs the real ones, start the command with `{prefix}`, which asks for them.]",
            path=one_line(workspace.show(path)),
            prefix=f"cat {one_line(shlex.quote(os.path.relpath(path, workspace.root)))} >/dev/null;",
        )
        for path in loaded
    ]
