"""Decides what one command sees of this computer. Nothing is there unless it is put there."""

import contextlib
import functools
import os
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path

from yologate.platform.folders import home_folder, make_private
from yologate.sandbox.backend import CommandJob, UncontainableError
from yologate.sandbox.linux.outside_attempts import is_desktop_socket
from yologate.sandbox.overlay.mount_table import MountKind, MountTable, overlay_options
from yologate.sandbox.overlay.pending_layer import build_layer, copy_looks, folder_mode
from yologate.sandbox.overlay.readonly_mounts import NeededPaths, without_credentials
from yologate.sandbox.overlay.secret_masks import SecretMasks
from yologate.text.translation import tr
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.trees import is_within, outermost

CERTIFICATES = Path("/run/yologate/certificates.pem")
# A lent file up to this size is a copy, so that a command which writes to it goes on and shows all that it would do.
MAX_COPIED_BYTES = 8 << 20

_SYSTEM = """
    /usr /etc /bin /sbin /lib /lib32 /lib64 /libx32 /opt /sys /nix /gnu /snap /run/current-system /run/opengl-driver
    /var/lib/dpkg /var/lib/apt /var/lib/rpm /var/lib/pacman /var/lib/ca-certificates /var/lib/gems /var/lib/texmf
""".split()  # noqa: SIM905
_SSH_SETTINGS = Path("/etc/ssh/ssh_config.d")
_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_NEVER_LENT = {Path("/"), Path("/run"), Path("/run/user"), Path("/var"), *_TEMPORARY}


class MountPlan:
    def __init__(self, job: CommandJob, stage: Path, certificates: Path) -> None:
        self.job, self._stage = job, stage
        self._not_outside = tuple(f"{folder}/" for folder in (*job.workspace.roots, *job.workspace.ours))
        self.layout = MountTable()
        self.home = self.layout.follow(job.environment.get("HOME") or home_folder())
        self.needs = NeededPaths(job, self.home)
        self.scratch = make_private(job.workspace.state / "tmp")
        self.scratch.chmod(0o700)
        # Files that are written into the sandbox before the command starts, each to look like the real one.
        self.planted: dict[Path, bytes] = {}
        self.writable = [Path(os.path.realpath(path)) for path in job.allowed.write]
        self.writable = [path for path in self.writable if self._is_outside(path) and path != path.parent]
        # The upper layer of each of the workspace's roots.
        self.uppers: dict[Path, Path] = {}

        self._add_system(certificates)
        toolchains = self._add_toolchains()
        lent = self._lend([*self.needs.named_paths(), *map(Path, job.allowed.read)])
        self._add_caches()
        self._add_settings()
        for path in self.writable:
            lent += self._open(path)
        self._hide_our_folders()
        self.masks = SecretMasks(job, self.layout, self.home, self.needs.text, self.writable)
        self.masks.cover_outside(lent, toolchains, self._new_folder)
        self.planted |= self.masks.planted
        self._add_workspace()

    @functools.cached_property
    def environment(self) -> dict[str, str]:
        crowded = any(path.startswith("/tmp/") for path in self.layout.mounts)
        return {
            # Where real folders show below /tmp, a program's temporary names could fall among them.
            "TMPDIR": "/var/tmp" if crowded else "/tmp",
            # The workspace is a file system of its own in there.
            "GIT_DISCOVERY_ACROSS_FILESYSTEM": "1",
            "UV_LINK_MODE": "copy",
        }

    def upper_of(self, path: Path) -> Path:
        """Where a change to this path in the workspace is kept."""
        root = Path(self.layout.mount_of(path).path)
        return self.uppers[root] / path.relative_to(root)

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._stage))

    def _is_outside(self, path: Path) -> bool:
        return not f"{path}/".startswith(self._not_outside)

    def _existing(self, paths: Iterable[Path | str]) -> list[Path]:
        """Resolved, outermost first, and without what is never lent."""
        found = {
            self.layout.follow(path) for path in set(map(str, paths)) if "\0" not in path and os.access(path, os.F_OK)
        } - _NEVER_LENT
        usable = (path for path in found if self.layout.mount_of(path).kind is not MountKind.KERNEL)
        return sorted(filter(self._is_outside, usable), key=str)

    def _add_system(self, certificates: Path) -> None:
        layout, workspace = self.layout, self.job.workspace
        layout.add(MountKind.KERNEL, "/dev", "--dev")
        layout.add(MountKind.KERNEL, "/proc", "--proc")
        for folder in self._existing(_SYSTEM):
            if not layout.shows(folder):
                layout.read_only(folder)
        # Inside, root's files seem to belong to nobody, and ssh will not start with settings like that.
        if os.geteuid() and any(_SSH_SETTINGS.glob("*.conf")):
            layout.empty(_SSH_SETTINGS)
        self.planted[CERTIFICATES] = certificates.read_bytes()
        for temporary in _TEMPORARY:
            layout.add(MountKind.SCRATCH, temporary, "--bind", self.scratch)
            for path in (self.home, *workspace.roots, *workspace.ours):
                if temporary in path.parents:
                    layout.empty(temporary / path.relative_to(temporary).parts[0])
        if layout.shows(self.home) and self._is_outside(self.home) and self.home != self.home.parent:
            layout.empty(self.home)

    def _add_toolchains(self) -> list[Path]:
        added = []
        for folder in self._existing(self.needs.toolchains(self.layout.shows)):
            if self.layout.shows(folder):
                continue
            too_wide = any(is_within(str(path), str(folder)) for path in (self.home, self.job.workspace.root))
            if not too_wide and folder.is_dir() and not is_secret(folder):
                self.layout.lend(folder)
                added.append(folder)
        return added

    def _plant(self, file: Path) -> bool:
        """Whether a copy can stand for this file."""
        if self.layout.mount_of(file).kind is not MountKind.EMPTY or file.stat().st_size > MAX_COPIED_BYTES:
            return False
        with contextlib.suppress(PermissionError):
            self.planted[file] = file.read_bytes()
        return file in self.planted

    def _lend(self, paths: Iterable[Path]) -> list[Path]:
        lent = []
        for path in self._existing(paths):
            mode = path.stat().st_mode
            if self.layout.shows(path):
                lent += [] if stat.S_ISDIR(mode) else [path]
            elif is_secret(path) and not any(map(path.is_relative_to, self.job.allowed.read)):
                lent.append(path)
            elif stat.S_ISDIR(mode) and not path.is_relative_to("/run/user"):
                self._uncover(path)
                self.layout.lend(path)
                lent.append(path)
            elif (stat.S_ISREG(mode) and not self._plant(path)) or (
                stat.S_ISSOCK(mode) and str(path) in self.job.allowed.read and not is_desktop_socket(path)
            ):
                self.layout.read_only(path)
        return lent

    def _uncover(self, folder: Path) -> None:
        for mount in list(self.layout.mounts.values()):
            if mount.kind is MountKind.EMPTY and Path(mount.path).is_relative_to(folder):
                del self.layout.mounts[mount.path]

    def _add_caches(self) -> None:
        """Each lies over the user's own, which a command can use but never change."""
        for name, place in self.needs.caches().items():
            place = self.layout.follow(place)
            if not self._is_outside(place) or self.home.is_relative_to(place):
                continue
            kept = make_private(self.job.workspace.state / "caches" / name)
            if place.is_dir() and not self.layout.mount_inside(place):
                self.layout.add(MountKind.SCRATCH, place, *overlay_options([place], kept, self._new_folder()))
            elif place.is_dir() or self.layout.mount_of(place).kind is not MountKind.READ_ONLY:
                self.layout.add(MountKind.SCRATCH, place, "--bind", kept)

    def _add_settings(self) -> None:
        signed_in = self.job.allowed.hosts or self.job.allowed.requests
        for file in self._existing(self.needs.settings()):
            if file not in self.planted and file.is_file() and not is_secret(file) and self._plant(file):
                keeps_token = signed_in and file.name in (".npmrc", ".yarnrc.yml", ".gitconfig")
                if not keeps_token and not any(map(file.is_relative_to, self.writable)):
                    self.planted[file] = without_credentials(self.planted[file])

    def _open(self, path: Path) -> list[Path]:
        """Lets the command change `path`. A folder is the real one. Anything else is delivered afterwards."""
        layout = self.layout
        if layout.mount_of(path).kind in (MountKind.WRITABLE, MountKind.KERNEL):
            return []
        if path.is_dir() and path not in _TEMPORARY:
            self._uncover(path)
            for mount in list(layout.mounts.values()):
                if mount.kind is not MountKind.SCRATCH and Path(mount.path).is_relative_to(path):
                    del layout.mounts[mount.path]
            self.planted = {file: content for file, content in self.planted.items() if path not in file.parents}
            layout.add(MountKind.WRITABLE, path, "--bind", path)
            return [path]
        if layout.mount_of(path.parent).kind is MountKind.READ_ONLY:
            layout.lend(next(folder for folder in path.parents if folder.is_dir()))
        # A database that is open elsewhere has to be shared with its log.
        log = [file for ending in ("-wal", "-shm") if (file := Path(f"{path}{ending}")).exists()]
        has_copy = layout.mount_of(path).kind is MountKind.LENT or (path.is_file() and not log and self._plant(path))
        if path.is_file() and (log or not has_copy):
            for file in (path, *log):
                self.planted.pop(file, None)
                layout.add(MountKind.WRITABLE, file, "--bind", file)
        return [path] if path.is_file() else []

    def _hide_our_folders(self) -> None:
        layout, workspace = self.layout, self.job.workspace
        for own in workspace.ours:
            if layout.shows(own) and own.exists():
                layout.empty(own)
        # A mount cannot be renamed, so nothing else can be put at these paths.
        for path in (*workspace.ours, *workspace.roots):
            for folder in path.parents:
                if layout.mount_of(folder).kind is MountKind.WRITABLE and folder.is_dir():
                    layout.add(MountKind.WRITABLE, folder, "--bind", folder)

    def _add_workspace(self) -> None:
        view = self.job.view
        for root in outermost(self.job.workspace.roots):
            status = root.stat()
            if point := self.layout.mount_inside(root):
                raise UncontainableError(tr("Another file system is mounted at {path}.", path=point))
            if is_foreign(status):
                raise foreign_owner_error(root)
            folder = self._new_folder()
            upper, work, pending = folder / "upper", folder / "work", folder / "pending"
            upper.mkdir()
            work.mkdir()
            copy_looks(upper, status)
            upper.chmod(folder_mode(view, root, status))
            lowers = [root, pending] if build_layer(root, pending, view, self.masks.decoys.contents) else [root]
            self.layout.add(MountKind.WORKSPACE, root, *overlay_options(lowers, upper, work))
            self.uppers[root] = upper


def is_foreign(status: os.stat_result) -> bool:
    """A user namespace knows one user and one group, and an overlay cannot copy up what belongs to another."""
    return (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())


def foreign_owner_error(path: Path | str) -> UncontainableError:
    return UncontainableError(tr("{path} belongs to another user or group.", path=path))
