"""Plans the sandbox's mounts for one command: the whole system read-only, and overlays where commands write."""

import contextlib
import os
import stat
import tempfile
from pathlib import Path

from yologate.platform.folders import make_private
from yologate.sandbox.backend import CommandJob, UncontainableError
from yologate.sandbox.outside_attempts import is_desktop_socket
from yologate.sandbox.overlay.mount_table import MountKind, MountTable, overlay_options
from yologate.sandbox.overlay.pending_layer import build_layer, copy_metadata, folder_mode
from yologate.sandbox.overlay.secret_masks import SecretMasks
from yologate.sandbox.overlay.zones import Zones
from yologate.sandbox.private_folders import PrivateFolders
from yologate.text.translation import tr
from yologate.workspace.temporary_files import temporary_folders
from yologate.workspace.trees import is_within, outermost
from yologate.workspace.workspace import Workspace

CERTIFICATES = Path("/run/yologate/certificates.pem")

# The rest of /run is the sockets and state of running programs.
_KEPT_IN_RUN = ("/run/current-system", "/run/opengl-driver", "/run/media")
_SSH_SETTINGS = Path("/etc/ssh/ssh_config.d")


def is_foreign(status: os.stat_result) -> bool:
    """A user namespace knows one user and one group, and an overlay cannot copy up what belongs to another."""
    return (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())


def foreign_owner_reason(path: Path | str) -> str:
    return tr("{path} belongs to another user or group.", path=path)


def _folder_problem(table: MountTable, folder: Path) -> str:
    if point := table.mount_inside(folder):
        return tr("Another file system is mounted at {path}.", path=point)
    # Nobody needs to own a folder such as /tmp, and an overlay's top folder is never copied up.
    status = folder.stat()
    return foreign_owner_reason(folder) if is_foreign(status) and not status.st_mode & stat.S_ISVTX else ""


def workspace_problem(workspace: Workspace, table: MountTable | None = None) -> str:
    """Why the overlay cannot hold this workspace, so that its commands run in place. Empty if it can."""
    table = table or MountTable()
    return next(filter(None, (_folder_problem(table, root) for root in workspace.roots)), "")


class MountPlan:
    def __init__(self, job: CommandJob, stage: Path, certificates: Path) -> None:
        self.job, self.stage = job, stage
        self.table = MountTable()
        if problem := workspace_problem(job.workspace, self.table):
            raise UncontainableError(problem)
        self.private = PrivateFolders(job, is_every=False)
        self.home = self.private.home
        self.zones = Zones(job.workspace)
        self.temporary_folder = self.zones.temporary.folder()
        # The upper layer of each folder whose changes are staged.
        self.uppers: dict[Path, Path] = {}
        # Those that cannot be mounted, such as one that does not exist yet in a folder that is read-only.
        self.missing_caches: list[str] = []

        self._add_system(certificates)
        self._add_outside_overlays()
        self._add_caches()
        for folder in outermost(name for own in job.workspace.ours for name in self.table.names_of(own)):
            self.table.empty(folder)
        self.masks = SecretMasks(job, self.table, self.home, self._new_folder())
        for root in outermost(job.workspace.roots):
            pending = self._new_folder() / "pending"
            has_layer = build_layer(root, pending, job.view, self.masks.decoys.contents)
            self._add_overlay(MountKind.WORKSPACE, root, *([pending] if has_layer else []))

    def upper_of(self, path: Path | str) -> Path:
        """Where a change to this path is staged."""
        root = Path(self.table.mount_of(path).path)
        return self.uppers[root] / Path(path).relative_to(root)

    def remove_mount_points(self) -> None:
        """Takes out of the upper layers the folders that were made only to mount a cache on."""
        for mount in reversed(self.table.mounts.values()):
            around = self.table.mount_of(os.path.dirname(mount.path))
            if mount.kind is MountKind.CACHE and around.kind is MountKind.OUTSIDE:
                path = Path(mount.path)
                with contextlib.suppress(OSError):
                    while not os.path.lexists(path):
                        (self.upper_of(path.parent) / path.name).rmdir()
                        path = path.parent

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.stage))

    def _is_outside(self, path: Path) -> bool:
        return not (self.job.workspace.contains(path) or self.job.workspace.is_ours(path))

    def _add_system(self, certificates: Path) -> None:
        table = self.table
        table.add(MountKind.KERNEL, "/dev", "--dev")
        table.add(MountKind.KERNEL, "/proc", "--proc")
        table.empty("/run")
        table.add(MountKind.READ_ONLY, CERTIFICATES, "--ro-bind", certificates)
        allowed = (it for it in self.job.allowed.paths if not os.path.isdir(it) and not is_desktop_socket(Path(it)))
        programs = self.job.environment.get("PATH", "").split(":")
        needed = [*_KEPT_IN_RUN, os.path.realpath("/etc/resolv.conf"), *programs, *allowed]
        for path in outermost(Path(it) for it in needed if it.startswith("/run/") and os.path.exists(it)):
            real = path.resolve()
            if is_within(str(real), "/run") and self._is_outside(real):
                table.add(MountKind.READ_ONLY, real, "--ro-bind", real)
            if real != path:
                table.add(MountKind.READ_ONLY, path, "--symlink", real)
        # Inside, root's files seem to belong to nobody, and ssh will not start with settings like that.
        if os.geteuid() and any(_SSH_SETTINGS.glob("*.conf")):
            table.empty(_SSH_SETTINGS.resolve())

    def _add_outside_overlays(self) -> None:
        """One that lies in another needs none of its own. One that cannot be an overlay stays read-only."""
        # Shared memory stays private, since an overlay would put it on the disk.
        on_disk = [it for it in temporary_folders() if self.table.mount_of(it).kind is not MountKind.KERNEL]
        for folder in sorted({self.home, *on_disk, self.temporary_folder}):
            kind = self.table.mount_of(folder).kind
            if kind is not MountKind.OUTSIDE and self._is_outside(folder) and folder.is_dir():
                if not _folder_problem(self.table, folder):
                    self._add_overlay(MountKind.OUTSIDE, folder)
                elif kind is not MountKind.READ_ONLY:
                    self.table.add(MountKind.READ_ONLY, folder, "--ro-bind", folder)

    def _add_overlay(self, kind: MountKind, root: Path, *layers: Path) -> None:
        upper = self.uppers[root] = self._new_folder()
        copy_metadata(root, upper)
        upper.chmod(folder_mode(self.job.view, root, root.stat()))
        self.table.add(kind, root, *overlay_options([root, *layers], upper, self._new_folder()))

    def _add_caches(self) -> None:
        """Each lies over the user's own, which a command can use but never change."""
        for name, place in self.private.places.items():
            kept = make_private(self.private.store / name)
            if place.is_dir() and not self.table.mount_inside(place):
                self.table.add(MountKind.CACHE, place, *overlay_options([place], kept, self._new_folder()))
            elif place.is_dir() and self.private.is_state(f"{place}/any"):
                self.missing_caches.append(str(place))
            elif place.is_dir() or self.table.mount_of(place).kind is not MountKind.READ_ONLY:
                self.table.add(MountKind.CACHE, place, "--bind", kept)
            else:
                self.missing_caches.append(str(place))
