"""Attempts on what lies outside the workspace: which of them matter, and what the user is told."""

import contextlib
import itertools
import os
import re
import stat
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

from yologate.network.local_services import socket_permission
from yologate.platform.folders import home_folder, shortened
from yologate.protocol.effects import Access, Effect, Permission
from yologate.text.translation import tr
from yologate.workspace.changes import FileView
from yologate.workspace.git.discovery import find_repository
from yologate.workspace.sensitive_paths import compile_patterns, is_secret
from yologate.workspace.workspace import Workspace

# `make` needs the name to be free, `change` and `remove` need it to be there, and `write` takes either.
Action = Literal["make", "make_folder", "write", "change", "remove"]

# What programs write incidentally, and do as well without.
_NOISE = compile_patterns(
    """
    __pycache__ *.pyc .pytest_cache .mypy_cache .ruff_cache .cache .npm .node-gyp .ccache .nv .fontconfig
    .python_history* .node_repl_history .sqlite_history .psql_history* .mysql_history .rediscli_history
    .bash_history .lesshs* .viminf* .wget-hsts .rnd .sudo_as_admin_successful .local/state .ipython .matplotlib
    .config/matplotlib .config/configstore .config/go/telemetry .config/nextjs-nodejs .config/astro .config/procps
    .config/htop .config/Cypress .config/jgit .local/share/virtualenv .local/share/pnpm/store .pnpm-store
    .local/share/uv/.lock .local/share/uv/credentials/*.lock .local/share/uv/python/.lock .local/share/uv/tools/.lock
    .local/share/CMakeTools .local/share/NuGet .local/share/jupyter/runtime .yarn/berry .bun/install/cache
    .cargo/.package-cache* .cargo/.global-cache* .cargo/registry .cargo/git .rustup/tmp .rustup/settings.toml
    .pyenv/shims .rbenv/shims .nodenv/shims .asdf/tmp .java/.userPrefs .java/fonts .dotnet .pki .dbus
    .terraform.d/checkpoint_* .config/gcloud/logs .babel*.json .v8flags* .gnupg/.#lk* .gnupg/*.lock
    .git/index .git/index.lock .git/worktrees/*/index .git/worktrees/*/index.lock var/cache/fontconfig
    .gnupg/trustdb.gpg .gnupg/random_seed .aws/cli/cache .kube/cache .irb_history .bundle/cache
    .config/*-headless .config/*/Crash*Reports .config/*/Crashpad .config/*/Dictionaries lib/chromium*/extensions
    """.split()  # noqa: SIM905
)
# Programs make these before they know whether they will put anything there.
STANDARD_FOLDERS = (
    "/.config",
    "/.local",
    "/.local/share",
    "/.rustup",
    "/.yarn",
    "/.yarn/bin",
    "/.config/chromium",
    "/.config/google-chrome",
)
# With a process's id, a time, or the random letters of mkstemp and its like.
_MADE_UP = re.compile(
    r"\d{5,}|[0-9a-f]{8,}|(?i:te?mp)[._-]?\w{6,}|.(?=\w{0,5}[a-z])(?=\w\w{0,4}[A-Z]|\w{0,4}\d[a-z])[A-Za-z\d]{6}$"
)
_MAX_COMPARED_BYTES = 1 << 20
_MAX_LISTED = 10_000
_SQLITE = b"SQLite format 3\0"
# Services that the C library and common programs try, and do without.
_OPTIONAL_SOCKETS = compile_patterns(["nscd", "dev/log", "systemd/journal", "systemd/userdb", "sss/pipes", "winbindd"])
_DESKTOP_SOCKETS = compile_patterns([".X11-unix", ".ICE-unix", "wayland-*", "bus", "dbus", "dbus-*", "at-spi*"])


def is_kernels(path: str) -> bool:
    """A device or a setting, and no file that someone saved."""
    return path.startswith(("/dev/", "/proc/", "/sys/")) and not path.startswith("/dev/shm/")


def is_noise(path: str) -> bool:
    return is_kernels(path) or bool(_NOISE.search(path))


def would_change(action: Action, path: str) -> bool:
    """Whether the call could have done anything to the real file system."""
    if action in ("make", "make_folder"):
        return not os.path.lexists(path)
    return action == "write" or os.path.lexists(path)


def could_succeed(path: Path) -> bool:
    """Whether the user's own shell could write there."""
    return os.access(path, os.W_OK) or os.access(next(it for it in path.parents if os.path.exists(it)), os.W_OK)


def is_saved_again(new: Path, old: Path) -> bool:
    """With the same lines, as git saves its credentials after each use."""
    with contextlib.suppress(OSError):
        if new.is_file() and old.is_file() and new.stat().st_size == old.stat().st_size <= _MAX_COMPARED_BYTES:
            one, other = new.read_bytes(), old.read_bytes()
            return is_secret(old) and sorted(one.splitlines()) == sorted(other.splitlines())
    return False


def is_database(path: str) -> bool:
    """SQLite asks to write even for a query, and goes on without."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
    return False


def _is_repository(folder: Path) -> bool:
    return all(os.path.exists(folder / name) for name in ("HEAD", "objects", "refs"))


def _is_own_repository(workspace: Workspace, folder: Path) -> bool:
    """Whether it is the workspace's, though too wide or not sure enough to be taken in. A commit there is no push."""
    found = find_repository(FileView(), workspace.root)
    return found is not None and found[1].is_relative_to(folder)


def _files_below(workspace: Workspace, top: Path) -> tuple[tuple[str, ...], int]:
    """With their bytes together. None are named where there are too many, so the run's change set has to."""
    with contextlib.suppress(OSError):
        if len(found := list(itertools.islice(FileView().walk(top), _MAX_LISTED))) < _MAX_LISTED:
            files = {workspace.show(path): it.st_size for path, it in found if not stat.S_ISDIR(it.st_mode)}
            return tuple(sorted(files)), sum(files.values())
    return (), 0


def _lasting(path: Path) -> Path:
    """A name that is made up for one run would be another in the next, so its folder stands for it."""
    is_made_up = _MADE_UP.search(path.name) and not os.path.lexists(path)
    is_wide = len(path.parts) < 4 or path.parent == home_folder() or str(path.parent).endswith(STANDARD_FOLDERS)
    return path.parent if is_made_up and not is_wide else path


def write_effects(workspace: Workspace, paths: Iterable[Path], unlinked: Collection[str] = ()) -> list[Effect]:
    """One effect for each topmost path, or for the git repository that it lies in. `unlinked` are those it removes."""
    targets = {next(filter(_is_repository, path.parents), _lasting(path)) for path in paths}
    tampered = sorted(path for path in targets if workspace.tampers(path))
    effects = [
        Effect("tamper", workspace.show(path), tr("It would change Yologate's own settings, rules or records."))
        for path in tampered[:1]
    ]
    for path in sorted(targets.difference(tampered)):
        if targets.isdisjoint(path.parents):
            shown, opens = workspace.show(path, os.path.isdir(path)), Access(write=(str(path),))
            if str(path) in unlinked and os.path.lexists(path):
                files, size = _files_below(workspace, path)
                reason = tr("It is outside the workspace.")
                effects.append(Effect("delete", shown, reason, files=files, size=size, undoable=True, opens=opens))
            elif _is_repository(path) and not _is_own_repository(workspace, path):
                reason = tr("It writes to a git repository outside the workspace.")
                effects.append(Effect("publish", shown, reason, opens=opens))
            else:
                effects.append(
                    Effect("system", shown, tr("It writes outside the workspace."), undoable=True, opens=opens)
                )
    return effects


def secret_effect(workspace: Workspace, path: Path) -> Effect:
    reason = tr("It shows or copies what is in a file that holds credentials.")
    return Effect("secret", workspace.show(path), reason, opens=Access(read=(str(path),)))


def load_effect(workspace: Workspace, path: Path) -> Effect:
    """For a secret that a program needs, as opposed to one that the command shows."""
    shown, reason = workspace.show(path), tr("Its programs get the real value. The model is not shown it.")
    is_projects = workspace.contains(path) and str(path).isprintable()
    return Effect(
        "secret",
        shown,
        reason,
        opens=Access(load=(str(path),)),
        headline=tr("Use the secret {target}", target=shortened(shown)),
        permission=Permission("secret", str(path)) if is_projects else None,
    )


def privilege_effect(program: str) -> Effect:
    reason = tr("It runs a program as the administrator, which cannot be done inside the walls.")
    return Effect("system", program, reason, opens=Access(uncontained=True))


def signal_effect(target: int) -> Effect:
    """For a signal to one of this computer's processes, or to a group of them."""
    if target in (-1, -os.getpgrp()) or os.path.exists(f"/proc/self/task/{target}"):
        return Effect("tamper", "Yologate", tr("It would stop Yologate itself."))
    shown = str(abs(target))
    with contextlib.suppress(OSError), open(f"/proc/{shown}/comm", errors="replace") as name:
        shown = f"{name.read().strip()} ({shown})"
    return Effect("system", shown, tr("It signals a process that it did not start."), opens=Access(uncontained=True))


def is_desktop_socket(path: Path) -> bool:
    """The display and D-Bus lead to the dialog that asks the user, so no yes opens them."""
    return bool(_DESKTOP_SOCKETS.search(str(path)))


def socket_effect(workspace: Workspace, path: Path) -> Effect | None:
    """For a refused connection to one of this computer's sockets. None where there is nothing to ask."""
    if workspace.is_ours(path):
        return Effect("tamper", workspace.show(path), tr("It would give orders to Yologate itself."))
    try:
        if not stat.S_ISSOCK(path.stat().st_mode) or is_desktop_socket(path) or _OPTIONAL_SOCKETS.search(str(path)):
            return None
    except OSError:
        return None
    reason = tr("It talks to a service on this computer, which can act outside the workspace.")
    opens, service = Access(read=(str(path),)), socket_permission(str(path))
    headline = tr("Use the service at {target}", target=shortened(workspace.show(path)))
    return Effect("system", workspace.show(path), reason, opens=opens, headline=headline, permission=service)
