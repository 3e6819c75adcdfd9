"""Plans the sandbox's mounts for one command. The root starts empty."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path

from yologate.platform.folders import home_folder, make_private
from yologate.sandbox.backend import CommandJob, UncontainableError
from yologate.sandbox.outside_attempts import is_desktop_socket
from yologate.sandbox.overlay.mount_table import MountKind, MountTable, overlay_options
from yologate.sandbox.overlay.pending_layer import build_layer, copy_mode_and_times, folder_mode
from yologate.sandbox.overlay.readonly_mounts import NeededPaths, without_credentials
from yologate.sandbox.overlay.secret_masks import SecretMasks
from yologate.text.translation import tr
from yologate.workspace.sensitive_paths import is_secret
from yologate.workspace.trees import is_within, outermost

CERTIFICATES = Path("/run/yologate/certificates.pem")
# An outside file up to this size is copied in, so that a command which writes to it goes on and shows all its effects.
MAX_COPIED_BYTES = 8 << 20

_SYSTEM = """
    /usr /etc /bin /sbin /lib /lib32 /lib64 /libx32 /opt /sys /nix /gnu /snap /run/current-system /run/opengl-driver
    /var/lib/dpkg /var/lib/apt /var/lib/rpm /var/lib/pacman /var/lib/ca-certificates /var/lib/gems /var/lib/texmf
""".split()  # noqa: SIM905
_SSH_SETTINGS = Path("/etc/ssh/ssh_config.d")
_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
_NEVER_MOUNTED = {Path("/"), Path("/run"), Path("/run/user"), Path("/var"), *_TEMPORARY}


class MountPlan:
    def __init__(self, job: CommandJob, stage: Path, certificates: Path) -> None:
        self.job, self.stage = job, stage
        self.table = MountTable()
        self.home = self.table.follow(job.environment.get("HOME") or home_folder())
        self.needed = NeededPaths(job, self.home)
        self.scratch = make_private(job.workspace.state / "tmp")
        self.scratch.chmod(0o700)
        # Files that are written into the sandbox before the command starts, each to look like the real one.
        self.injected: dict[Path, bytes] = {}
        self.writable = [Path(os.path.realpath(path)) for path in job.allowed.write]
        self.writable = [path for path in self.writable if self._is_outside(path) and path != path.parent]
        # The upper layer of each of the workspace's roots.
        self.uppers: dict[Path, Path] = {}

        self._add_system(certificates)
        toolchains = self._add_toolchains()
        readable = self._mount_readable([*self.needed.named_paths(), *map(Path, job.allowed.read)])
        self._add_caches()
        self._add_settings()
        for path in self.writable:
            readable += self._open(path)
        self._hide_our_folders()
        self.masks = SecretMasks(job, self.table, self.home, self.writable, self._new_folder())
        self.masks.cover_outside(readable, toolchains)
        self.injected |= self.masks.injected
        self._add_workspace()

    def upper_of(self, path: Path) -> Path:
        """Where a change to this path in the workspace is kept."""
        root = Path(self.table.mount_of(path).path)
        return self.uppers[root] / path.relative_to(root)

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.stage))

    def _is_outside(self, path: Path) -> bool:
        return not (self.job.workspace.contains(path) or self.job.workspace.is_ours(path))

    def _existing(self, paths: Iterable[Path | str]) -> list[Path]:
        """Resolved, outermost first, and without what is never mounted."""
        found = {
            self.table.follow(path) for path in set(map(str, paths)) if "\0" not in path and os.access(path, os.F_OK)
        } - _NEVER_MOUNTED
        usable = (path for path in found if self.table.mount_of(path).kind is not MountKind.KERNEL)
        return sorted(filter(self._is_outside, usable), key=str)

    def _add_system(self, certificates: Path) -> None:
        table, workspace = self.table, self.job.workspace
        table.add(MountKind.KERNEL, "/dev", "--dev")
        table.add(MountKind.KERNEL, "/proc", "--proc")
        for folder in self._existing(_SYSTEM):
            if not table.shows(folder):
                table.read_only(folder)
        # Inside, root's files seem to belong to nobody, and ssh will not start with settings like that.
        if os.geteuid() and any(_SSH_SETTINGS.glob("*.conf")):
            table.empty(_SSH_SETTINGS)
        self.injected[CERTIFICATES] = certificates.read_bytes()
        for temporary in _TEMPORARY:
            table.add(MountKind.SCRATCH, temporary, "--bind", self.scratch)
            for path in (self.home, *workspace.roots, *workspace.ours):
                if temporary in path.parents:
                    table.empty(temporary / path.relative_to(temporary).parts[0])
        if table.shows(self.home) and self._is_outside(self.home) and self.home != self.home.parent:
            table.empty(self.home)

    def _add_toolchains(self) -> list[Path]:
        added = []
        for folder in self._existing(self.needed.toolchains(self.table.shows)):
            if self.table.shows(folder):
                continue
            too_wide = any(is_within(str(path), str(folder)) for path in (self.home, self.job.workspace.root))
            if not too_wide and folder.is_dir() and not is_secret(folder):
                self.table.tmp_overlay(folder)
                added.append(folder)
        return added

    def _inject(self, file: Path) -> bool:
        """Whether a copy can stand for this file."""
        if self.table.mount_of(file).kind is not MountKind.EMPTY or file.stat().st_size > MAX_COPIED_BYTES:
            return False
        with contextlib.suppress(PermissionError):
            self.injected[file] = file.read_bytes()
        return file in self.injected

    def _mount_readable(self, paths: Iterable[Path]) -> list[Path]:
        readable = []
        for path in self._existing(paths):
            mode = path.stat().st_mode
            if self.table.shows(path):
                readable += [] if stat.S_ISDIR(mode) else [path]
            elif is_secret(path) and not any(map(path.is_relative_to, self.job.allowed.read)):
                readable.append(path)
            elif stat.S_ISDIR(mode) and not path.is_relative_to("/run/user"):
                self._uncover(path)
                self.table.tmp_overlay(path)
                readable.append(path)
            elif (stat.S_ISREG(mode) and not self._inject(path)) or (
                stat.S_ISSOCK(mode) and str(path) in self.job.allowed.read and not is_desktop_socket(path)
            ):
                self.table.read_only(path)
        return readable

    def _uncover(self, folder: Path) -> None:
        for mount in list(self.table.mounts.values()):
            if mount.kind is MountKind.EMPTY and Path(mount.path).is_relative_to(folder):
                del self.table.mounts[mount.path]

    def _add_caches(self) -> None:
        """Each lies over the user's own, which a command can use but never change."""
        for name, place in self.needed.caches().items():
            place = self.table.follow(place)
            if not self._is_outside(place) or self.home.is_relative_to(place):
                continue
            kept = make_private(self.job.workspace.state / "caches" / name)
            if place.is_dir() and not self.table.mount_inside(place):
                self.table.add(MountKind.SCRATCH, place, *overlay_options([place], kept, self._new_folder()))
            elif place.is_dir() or self.table.mount_of(place).kind is not MountKind.READ_ONLY:
                self.table.add(MountKind.SCRATCH, place, "--bind", kept)

    def _add_settings(self) -> None:
        signed_in = self.job.allowed.hosts or self.job.allowed.requests
        for file in self._existing(self.needed.settings()):
            if file not in self.injected and file.is_file() and not is_secret(file) and self._inject(file):
                keeps_token = signed_in and file.name in (".npmrc", ".yarnrc.yml", ".gitconfig")
                if not keeps_token and not any(map(file.is_relative_to, self.writable)):
                    self.injected[file] = without_credentials(self.injected[file])

    def _open(self, path: Path) -> list[Path]:
        """Lets the command change `path`. A folder is the real one. Anything else is delivered afterwards."""
        table = self.table
        if table.mount_of(path).kind in (MountKind.WRITABLE, MountKind.KERNEL):
            return []
        if path.is_dir() and path not in _TEMPORARY:
            self._uncover(path)
            for mount in list(table.mounts.values()):
                if mount.kind is not MountKind.SCRATCH and Path(mount.path).is_relative_to(path):
                    del table.mounts[mount.path]
            self.injected = {file: content for file, content in self.injected.items() if path not in file.parents}
            table.add(MountKind.WRITABLE, path, "--bind", path)
            return [path]
        if table.mount_of(path.parent).kind is MountKind.READ_ONLY:
            table.tmp_overlay(next(folder for folder in path.parents if folder.is_dir()))
        # A database that is open elsewhere has to be shared with its log.
        log = [file for ending in ("-wal", "-shm") if (file := Path(f"{path}{ending}")).exists()]
        has_copy = table.mount_of(path).kind is MountKind.TMP_OVERLAY or (
            path.is_file() and not log and self._inject(path)
        )
        if path.is_file() and (log or not has_copy):
            for file in (path, *log):
                self.injected.pop(file, None)
                table.add(MountKind.WRITABLE, file, "--bind", file)
        return [path] if path.is_file() else []

    def _hide_our_folders(self) -> None:
        table, workspace = self.table, self.job.workspace
        for own in workspace.ours:
            if table.shows(own) and own.exists():
                table.empty(own)
        # A mount cannot be renamed, so nothing else can be put at these paths.
        for path in (*workspace.ours, *workspace.roots):
            for folder in path.parents:
                if table.mount_of(folder).kind is MountKind.WRITABLE and folder.is_dir():
                    table.add(MountKind.WRITABLE, folder, "--bind", folder)

    def _add_workspace(self) -> None:
        view = self.job.view
        for root in outermost(self.job.workspace.roots):
            status = root.stat()
            if point := self.table.mount_inside(root):
                raise UncontainableError(tr("Another file system is mounted at {path}.", path=point))
            if is_foreign(status):
                raise foreign_owner_error(root)
            folder = self._new_folder()
            upper, work, pending = folder / "upper", folder / "work", folder / "pending"
            upper.mkdir()
            work.mkdir()
            copy_mode_and_times(upper, status)
            upper.chmod(folder_mode(view, root, status))
            lowers = [root, pending] if build_layer(root, pending, view, self.masks.decoys.contents) else [root]
            self.table.add(MountKind.WORKSPACE, root, *overlay_options(lowers, upper, work))
            self.uppers[root] = upper


def is_foreign(status: os.stat_result) -> bool:
    """A user namespace knows one user and one group, and an overlay cannot copy up what belongs to another."""
    return (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())


def foreign_owner_error(path: Path | str) -> UncontainableError:
    return UncontainableError(tr("{path} belongs to another user or group.", path=path))
