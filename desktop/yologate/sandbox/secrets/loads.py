"""A command's opens of secret files: which get the real one, and which secrets it has to be run again with."""

import contextlib
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Literal

from yologate.network.permissions import NetworkPermissions
from yologate.protocol.effects import Access, Effect
from yologate.sandbox.backend import CommandJob
from yologate.sandbox.outside_attempts import load_effect, secret_effect
from yologate.sandbox.secrets.decoys import MAX_SECRET_BYTES, Decoys
from yologate.sandbox.secrets.leaks import SecretLeaks
from yologate.sandbox.secrets.reads import FILE_TOOLS, READ_AT_START, READ_BY_LIBRARIES, is_named
from yologate.text.formatting import one_line
from yologate.text.translation import tr
from yologate.workspace.user_folders import is_ordinary

# A program that reads this many of a secret's neighbours, and this share of them, is going through the folder.
MIN_SWEPT, SWEPT_SHARE = 3, 0.75


def _is_loader(job: CommandJob, thread: int, secret: Path) -> bool:
    """A script is known by its interpreter, whatever it is called. The shell opens it for `wc < .env`."""
    program = os.path.basename(os.readlink(f"/proc/{thread}/exe"))
    is_only_counted = secret.name in " ".join(job.parsed.texts) and not is_named(secret, job.parsed.read_names)
    return program not in FILE_TOOLS and not (program == "bash" and is_only_counted)


def _mentions(file: Path, hosts: Collection[str]) -> bool:
    with contextlib.suppress(OSError), file.open(errors="replace") as stream:
        return any(map(stream.read(MAX_SECRET_BYTES).__contains__, hosts))
    return False


class SecretLoads:
    """`wait_for_permit` asks while the command waits."""

    def __init__(
        self,
        job: CommandJob,
        decoys: Decoys,
        leaks: SecretLeaks,
        permissions: NetworkPermissions,
        wait_for_permit: Callable[[Effect], bool],
    ) -> None:
        self._job, self._decoys, self._leaks = job, decoys, leaks
        self.permissions, self._wait_for_permit = permissions, wait_for_permit
        # Those of which a program got the real values, and those of a project of which one got the decoy.
        self.given: set[Path] = set()
        self._loaded: set[Path] = set()
        self._answers: dict[Path, bool] = {}
        # The settings that it saw without their credentials.
        self.blanked: set[Path] = set()
        # For each folder that holds a secret, the names that were opened in it.
        self._opened: dict[str, set[str]] = {}

    def watch_folder_of(self, secret: Path) -> None:
        self._opened.setdefault(str(secret.parent), set())

    def note_open(self, path: str) -> None:
        folder, _, name = path.rpartition("/")
        if folder in self._opened:
            self._opened[folder].add(name)

    def _is_projects(self, secret: Path) -> bool:
        return self._job.workspace.contains(secret) or is_ordinary(self._job.workspace, secret.parent)

    def choose(self, thread: int, secret: Path) -> Literal["real", "decoy", "ask"]:
        """For a thread that is opening one. After "ask", call `ask` on another thread, and choose again."""
        job = self._job
        if self._decoys.mark not in self._decoys.contents[secret] or not _is_loader(job, thread, secret):
            return "decoy"
        effect, is_projects = load_effect(job.workspace, secret), self._is_projects(secret)
        is_permitted = effect.permission and not is_named(secret, job.parsed.shown_names) and job.is_permitted(effect)
        if is_permitted or self._answers.get(secret):
            self.given.add(secret)
            return "real"
        is_routine = not is_projects and any(it.search(str(secret)) for it in (READ_AT_START, READ_BY_LIBRARIES))
        if self.permissions.can_ask and secret not in self._answers and not is_routine:
            return "ask"
        self._loaded.update([secret] * is_projects)
        return "decoy"

    def ask(self, secret: Path) -> None:
        workspace, is_shown = self._job.workspace, is_named(secret, self._job.parsed.shown_names)
        self._answers[secret] = self._wait_for_permit((secret_effect if is_shown else load_effect)(workspace, secret))

    def _was_swept(self, secret: Path) -> bool:
        with contextlib.suppress(OSError), os.scandir(secret.parent) as entries:
            others = {it.name for it in entries if it.is_file() and Path(it.path) not in self._decoys.contents}
            return len(others & self._opened.get(str(secret.parent), set())) >= max(
                MIN_SWEPT, SWEPT_SHARE * len(others)
            )
        return False

    def wanted(self, read: Collection[Path], failed: bool, has_changed: bool, blocked: Sequence[Effect]) -> set[Path]:
        """Of the decoys that it read, those whose real values it needs although it showed and copied none."""
        job, challengers = self._job, self.permissions.challengers if failed else set()
        # After a yes, these would be sent with a decoy's values to sign in.
        requests = [effect.target for effect in blocked if effect.opens.requests or effect.opens.hosts]
        hosts = challengers | {it.split("//")[-1].split("/")[0].rsplit(":", 1)[0] for it in requests}

        def is_wanted(path: Path) -> bool:
            if is_named(path, job.parsed.read_names):
                return True
            if self._is_projects(path):
                is_used = path in self._loaded and (failed or has_changed or bool(blocked) or not self._was_swept(path))
                return is_used or bool(requests)
            if READ_AT_START.search(str(path)):
                return _mentions(path, hosts)
            return failed or bool(requests) or not READ_BY_LIBRARIES.search(str(path))

        def is_missed(settings: Path) -> bool:
            is_sourced = is_named(settings, job.parsed.read_names)
            return bool(hosts) and (is_sourced or ("git" in str(settings) and _mentions(settings, challengers)))

        real = (
            path for path in read if self._decoys.mark in self._decoys.contents[path] and path not in self._leaks.edited
        )
        return {*filter(is_wanted, real), *filter(is_missed, self.blanked)}

    def is_missing_one(self, read: Collection[Path]) -> bool:
        """Whether, as far as it has come, it has to be run again with a secret."""
        return bool(self._leaks.found or self.wanted(read, False, True, ()))

    def effects(self, secrets: Collection[Path], blocked: Sequence[Effect]) -> list[Effect]:
        job, effects = self._job, []
        for path in sorted(secrets):
            is_its_subject = is_named(path, job.parsed.shown_names) and path not in self.blanked
            is_shown = self._leaks.has_shown and (path in self._leaks.found or not self._leaks.found)
            if is_its_subject or is_shown:
                effects.append(secret_effect(job.workspace, path))
            if not is_its_subject and (path in self._loaded or not is_shown):
                effects.append(load_effect(job.workspace, path))
        return effects + self._ssh_keys(blocked)

    def _ssh_keys(self, blocked: Sequence[Effect]) -> list[Effect]:
        """An SSH connection is of no use without the keys, so one question covers both."""
        job, keys = self._job, self._job.home / ".ssh"
        is_ssh = any(effect.target.endswith(":22") or effect.text.startswith("SSH-") for effect in blocked)
        if not is_ssh or any(map(keys.is_relative_to, job.allowed.paths)):
            return []
        needed = [path for path in (str(keys), job.environment.get("SSH_AUTH_SOCK", "")) if os.path.exists(path)]
        shown, reason = job.workspace.show(keys, folder=True), tr("It would sign in with your SSH keys.")
        return [Effect("secret", shown, reason, opens=Access(load=tuple(needed)))] if needed else []

    def notices(self, read: Collection[Path]) -> list[str]:
        """For the secrets that a program may have taken its settings from, with no idea that they were not real."""
        workspace = self._job.workspace
        return [
            tr("[This ran on stand-in values for the credentials in {path}.]", path=one_line(workspace.show(path)))
            for path in sorted(self._loaded.intersection(read))
        ]
