"""Tells the secrets that a command read on purpose, without showing them, from those that it read incidentally."""

import fnmatch
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from yologate.protocol.effects import Access, Effect
from yologate.sandbox.overlay.mount_plan import MountPlan
from yologate.text.translation import tr
from yologate.workspace.sensitive_paths import compile_patterns

# Programs read these whenever they start, whether or not they need to sign in.
_READ_AT_START = compile_patterns(
    """
    .netrc _netrc .git-credentials .config/git/credentials .cargo/credentials* .pgpass .my.cnf .Xauthority
    .docker/config.json .bash_history .zsh_history .cache/huggingface/token .gem/credentials .env .envrc
    """.split()  # noqa: SIM905
)
# Their libraries read these even in a test that reaches no service.
_READ_BY_LIBRARIES = compile_patterns([".aws", ".boto", ".azure", ".kube", ".config/gcloud"])


def _is_named(path: Path, names: Collection[str]) -> bool:
    patterns = (name for name in names if name.strip(".*?") and name.count("*") in (1, 2))
    return (path.name in names and path.name != "config") or any(fnmatch.fnmatchcase(path.name, p) for p in patterns)


def wanted_secrets(plan: MountPlan, read: Collection[Path], failed: bool, blocked: Sequence[Effect]) -> set[Path]:
    if not read:
        return set()
    # After a yes, these would be sent with a decoy's values to sign in.
    requests = [effect.target for effect in blocked if effect.opens.requests or effect.opens.hosts]

    def is_wanted(path: Path) -> bool:
        if _is_named(path, plan.job.parsed.read_names):
            return True
        if plan.table.shows(path.parent):
            # A search of its folder reads it too.
            return bool(requests)
        if _READ_AT_START.search(str(path)):
            hosts = re.findall(r"machine\s+(\S+)", os.fsdecode(plan.masks.decoys.contents[path]))
            return any(f"//{host}" in target for host in hosts for target in requests)
        return failed or bool(requests) or not _READ_BY_LIBRARIES.search(str(path))

    return set(filter(is_wanted, read))


def ssh_keys_effect(plan: MountPlan, blocked: Sequence[Effect]) -> list[Effect]:
    """An SSH connection is of no use without the keys, so one question covers both."""
    keys = plan.home / ".ssh"
    if not any(effect.target.endswith(":22") for effect in blocked) or plan.masks.is_allowed(keys):
        return []
    needed = [path for path in (str(keys), plan.job.environment.get("SSH_AUTH_SOCK", "")) if os.path.exists(path)]
    shown, reason = plan.job.workspace.show(keys, folder=True), tr("It would sign in with your SSH keys.")
    return [Effect("secret", shown, reason, opens=Access(read=tuple(needed)))] if needed else []
