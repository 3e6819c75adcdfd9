"""A repository's refs, logs, index and objects, as one view shows them."""

import hashlib
import mmap
import os
import re
import shutil
import stat
import struct
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from yologate.platform.file_system import link_or_copy
from yologate.workspace.changes import Chmod, FileView
from yologate.workspace.git.config import GitConfig
from yologate.workspace.git.discovery import common_folder
from yologate.workspace.git.process import GitError, GitProcess
from yologate.workspace.git.refs import OBJECT_ID, ReflogEntry, parse_packed_refs, parse_reflog

STASH = "refs/stash"
# With more paths than this, listing a whole tree is quicker than naming them.
MAX_NAMED_PATHS = 200
SMALL_INDEX_BYTES = 64 << 10
MAX_BRANCHES = 20
MAX_SYMBOLIC_REFS = 5

_PACK_INDEX_MARK = b"\xfftOc\0\0\0\2"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n"
# A line of `--raw -z`. The last mode and the last id are the commit's own.
_RAW_CHANGE = re.compile(r":(?:(\d{6}) )+(?:([0-9a-f]{40,64}) )+[A-Z]+\0([^\0]*)\0")


class Repository:
    def __init__(self, view: FileView, folder: Path, process: GitProcess) -> None:
        self.view = view
        self.folder = folder
        self.process = process
        self.common = common_folder(view, folder)
        self._logs: dict[str, str] = {}
        self._mentioned: dict[str, bool] = {}
        self._whole_trees: dict[str, dict[str, str]] = {}
        self._blobs: dict[str, bytes] = {}

    def has(self, name: str) -> bool:
        return self.view.exists(self.folder / name) or (self._uses_reftable and name in self._packed_refs)

    def is_valid(self) -> bool:
        head = self.view.text(self.folder / "HEAD").strip()
        return (
            bool(head.startswith("ref: refs/") or OBJECT_ID.fullmatch(head))
            and all(self.view.exists(self.common / name) for name in ("objects", "refs"))
            and "[core]" in self.view.text(self.common / "config").lower()
        )

    def is_complete(self) -> bool:
        """Whether its objects are all that the refs and the index need. A partial clone's never were."""
        objects = self.common / "objects"
        store = self._link_objects([objects])
        alternates = (objects / os.fsdecode(line) for line in self.view.read(objects / "info/alternates").splitlines())
        (store / "info" / "alternates").write_bytes(b"".join(os.fsencode(path) + b"\n" for path in alternates))
        is_partial = "promisor" in self.view.text(self.common / "config")
        index = self.view.locate(self.folder / "index") or self._private / "index"
        try:
            self.git(
                *("rev-list", "--stdin", "--quiet", *(() if is_partial else ("--objects", "--indexed-objects"))),
                lines=self.tips + self.stashes,
                GIT_OBJECT_DIRECTORY=str(store),
                GIT_INDEX_FILE=str(index),
            )
        except GitError:
            return False
        return True

    @cached_property
    def algorithm(self) -> str:
        named = GitConfig(self.view, self.common / "config").value("extensions.objectformat")
        return "sha256" if named == "sha256" else "sha1"

    def blob_ids(self, size: int, blocks: Iterable[bytes]) -> set[str]:
        """What git may call this content: it can store line ends converted, or a pointer to a file that LFS keeps."""
        digest = hashlib.new(self.algorithm, b"blob %d\0" % size, usedforsecurity=False)
        large_file, forms = hashlib.sha256() if self._uses_lfs else None, []
        for block in blocks:
            digest.update(block)
            if large_file:
                large_file.update(block)
            if len(block) == size and b"\r\n" in block and b"\0" not in block:
                forms.append(block.replace(b"\r\n", b"\n"))
        if large_file and self.view.is_file(
            self.common.joinpath("lfs", "objects", (id := large_file.hexdigest())[:2], id[2:4], id)
        ):
            forms.append(_LFS_POINTER % (id.encode(), size))
        others = (hashlib.new(self.algorithm, b"blob %d\0" % len(it) + it, usedforsecurity=False) for it in forms)
        return {it.hexdigest() for it in (digest, *others)}

    @cached_property
    def _uses_lfs(self) -> bool:
        return self.view.is_folder(self.common / "lfs" / "objects")

    @cached_property
    def _uses_reftable(self) -> bool:
        return self.view.is_folder(self.common / "reftable")

    @cached_property
    def _packed_refs(self) -> dict[str, str]:
        """The refs that have no file of their own."""
        if self._uses_reftable:
            listed = self.git("for-each-ref", "--include-root-refs", "--format=%(objectname) %(refname)")
            return parse_packed_refs(os.fsdecode(listed))
        return parse_packed_refs(self.view.text(self.common / "packed-refs"))

    def ref(self, name: str) -> str | None:
        if self._uses_reftable and name in self._packed_refs:
            return self._packed_refs[name]
        for _ in range(MAX_SYMBOLIC_REFS):
            path = (self.common if name.startswith(("refs/", "worktrees/")) else self.folder) / name
            value = self.view.text(path).strip() if self.view.is_file(path) else self._packed_refs.get(name, "")
            if not value.startswith("ref:"):
                return found[0] if (found := OBJECT_ID.match(value)) else None
            name = value.removeprefix("ref:").strip()
        return None

    @cached_property
    def head(self) -> str | None:
        return self.ref("HEAD")

    def log_text(self, name: str) -> str:
        """A reflog, as git writes it to a file."""
        if name not in self._logs:
            path = (self.folder if name == "HEAD" else self.common) / "logs" / name
            self._logs[name] = self._table_log(name) if self._uses_reftable and self.ref(name) else self.view.text(path)
        return self._logs[name]

    def _table_log(self, name: str) -> str:
        listed = os.fsdecode(self.git("log", "--walk-reflogs", "--date=raw", "--format=%H %gd%x09%gs", name, "--"))
        lines = re.findall(r"(?m)^(\w+) .*?@\{(.+?)\}(\t.*)$", listed)[::-1]
        olds = ["0", *(commit for commit, _, _ in lines)]
        return "".join(f"{old} {new} - {time}{text}\n" for old, (new, time, text) in zip(olds, lines, strict=False))

    def log(self, name: str) -> list[ReflogEntry]:
        return parse_reflog(self.log_text(name))

    @cached_property
    def stashes(self) -> list[str]:
        """As `git stash list` has them: from the log alone."""
        return [logged.new for logged in self.log(STASH)] if self.ref(STASH) else []

    def ref_names(self) -> set[str]:
        names = {path.relative_to(self.common).as_posix() for path in self._files(self.common / "refs")}
        names |= {name for name in self._packed_refs if name.startswith("refs/")}
        if self.view.is_folder(self.common / "worktrees"):
            names |= {f"worktrees/{name}/HEAD" for name in self.view.names(self.common / "worktrees")}
        return names | {"HEAD"}

    @cached_property
    def tips(self) -> list[str]:
        """What every ref but the stash points at."""
        return [*{*filter(None, map(self.ref, self.ref_names() - {STASH}))}]

    def branches(self) -> list[str]:
        """The tips of the first few, local ones before remote ones."""
        names = sorted(name for name in self.ref_names() if name.startswith(("refs/heads/", "refs/remotes/")))
        return [*dict.fromkeys(filter(None, map(self.ref, names[:MAX_BRANCHES])))]

    def index_mentions(self, blob: str) -> bool:
        """Answered without starting git."""
        if blob not in self._mentioned:
            index = self.view.locate(self.folder / "index")
            if not (index and self.view.is_file(self.folder / "index") and index.stat().st_size):
                return False
            with open(index, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                self._mentioned[blob] = data.find(bytes.fromhex(blob)) >= 0
        return self._mentioned[blob]

    @cached_property
    def index_listing(self) -> bytes:
        return self._list_index("--stage", "--sparse")

    def index_marks(self) -> bytes:
        """Shows the files that git is told to pass over, as by `update-index --assume-unchanged`."""
        return self._list_index("-v", "--sparse")

    def index_times(self, paths: Collection[str]) -> dict[str, str]:
        """When each file was last changed, as of the last time that git saw it equal what is staged."""
        listed = os.fsdecode(self._list_index("--debug", "--", *(paths if len(paths) <= MAX_NAMED_PATHS else ())))
        return dict(re.findall(r"([^\0\n]+)\0  ctime: ([1-9].*)", listed))

    def _list_index(self, *options: str) -> bytes:
        if not self.view.exists(index := self.folder / "index"):
            return b""
        for name in self.view.names(self.folder):
            if name.startswith("sharedindex."):
                shutil.copyfile(self.view.real(self.folder / name), self._private / name)
        return self.git("ls-files", "-z", *options, GIT_INDEX_FILE=str(self.view.real(index)))

    @cached_property
    def index(self) -> dict[str, str]:
        """The blob that is staged for each path, or "" for a path in conflict."""
        return _staged(self.index_listing.split(b"\0"))

    def index_differences(self, other: "Repository") -> tuple[dict[str, str], dict[str, str]]:
        """The entries that only this index has, and those that only the other has."""
        ours, theirs = set(self.index_listing.split(b"\0")), set(other.index_listing.split(b"\0"))
        return _staged(ours - theirs), _staged(theirs - ours)

    def tree(self, commit: str | None, paths: Collection[str] | None = None) -> dict[str, str]:
        """The blob of each path in a commit, or at least of these paths."""
        if not commit or (paths is not None and not paths):
            return {}
        whole = self._whole_trees
        named = paths if paths and len(paths) <= MAX_NAMED_PATHS and not self._is_small else ()
        if commit not in whole:
            listed = os.fsdecode(self.git("ls-tree", "-r", "-z", commit, "--", *named)).split("\0")[:-1]
            found = {path: about.split()[2] for about, _, path in (line.partition("\t") for line in listed)}
            if named:
                return found
            whole[commit] = found
        return whole[commit]

    @cached_property
    def _is_small(self) -> bool:
        index = self.view.lstat(self.folder / "index")
        return index is not None and index.st_size <= SMALL_INDEX_BYTES

    def changed_paths(self, base: str, commit: str) -> set[str]:
        return set(os.fsdecode(self.git("diff-tree", "-r", "-z", "--name-only", base, commit)).split("\0")[:-1])

    def commits_between(self, tips: Iterable[str], but: Iterable[str]) -> tuple[list[str], list[str]]:
        """The commits that only `tips` reach, and their nearest ancestors among the others."""
        lines = [*tips, *(f"^{commit}" for commit in but)]
        listed = self.git("rev-list", "--ignore-missing", "--boundary", "--stdin", lines=lines).decode().split()
        return [it for it in listed if it[0] != "-"], [it[1:] for it in listed if it[0] == "-"]

    def versions(self, revisions: Iterable[str], paths: Collection[str]) -> set[tuple[str, str, str]]:
        """Each path, mode and object that these commits brought in, at least for these paths."""
        named = paths if len(paths) <= MAX_NAMED_PATHS else {path.partition("/")[0] for path in paths}
        options = "--format=", "--raw", "-z", "-c", "--root", "--no-abbrev", "--no-renames", "--full-history"
        listed = self.git("log", *options, "--ignore-missing", "--stdin", "--", *named, lines=revisions)
        return {(path, mode, id) for mode, id, path in _RAW_CHANGE.findall(os.fsdecode(listed))}

    def may_hold(self, blob: str) -> bool:
        """False only for an object that is certainly not here. Every edit asks this, so it starts no git."""
        objects, view = self.common / "objects", self.view
        if view.exists(objects / blob[:2] / blob[2:]) or view.exists(objects / "info" / "alternates"):
            return True
        packs = view.names(objects / "pack") if view.is_folder(objects / "pack") else ()
        return any(
            _pack_lists(view.real(objects / "pack" / name), bytes.fromhex(blob))
            for name in packs
            if name.endswith(".idx")
        )

    def existing(self, names: Collection[str]) -> dict[str, str]:
        """The id of each of these objects or revisions that exists."""
        answers = os.fsdecode(self.git("cat-file", "--batch-check=%(objectname)", lines=names)) if names else ""
        return {name: found for name, found in zip(names, answers.split("\n"), strict=False) if " " not in found}

    def blobs(self, ids: Collection[str]) -> dict[str, bytes]:
        """The content of at least those of these that are in the repository."""
        found, unread = self._blobs, [blob for blob in ids if blob not in self._blobs]
        output, start = self.git("cat-file", "--batch", lines=unread) if unread else b"", 0
        while start < len(output):
            end = output.index(b"\n", start)
            name, *about = output[start:end].decode().split()
            start = end + 1
            if len(about) == 2:
                found[name] = output[start : start + int(about[1])]
                start += int(about[1]) + 1
        return found

    def git(self, *arguments: str, lines: Iterable[str] = (), **variables: str) -> bytes:
        private: dict[str, str | Path] = {"GIT_DIR": self._private, "GIT_OBJECT_DIRECTORY": self._objects, **variables}
        return self.process.run(*arguments, variables=private, lines=lines)

    @cached_property
    def _private(self) -> Path:
        folder = self.process.new_repository(self.algorithm, "refStorage = reftable\n" * self._uses_reftable)
        if shallow := self.view.read(self.common / "shallow"):
            (folder / "shallow").write_bytes(shallow)
        if self._uses_reftable:
            self._copy_reftable(self.common, folder)
            if self.common != self.folder:
                common, folder = folder, self.process.new_repository(self.algorithm)
                (folder / "commondir").write_bytes(os.fsencode(common))
                self._copy_reftable(self.folder, folder)
        return folder

    def _copy_reftable(self, source: Path, target: Path) -> None:
        (target / "reftable").mkdir()
        for path in self._files(source / "reftable"):
            shutil.copyfile(self.view.real(path), target / "reftable" / path.name)

    def _files(self, top: Path) -> Iterator[Path]:
        return (path for path, status in self.view.walk(top) if stat.S_ISREG(status.st_mode))

    @cached_property
    def _objects(self) -> Path:
        """A real folder with every object that this view has, or had in an earlier layer."""
        objects = self.common / "objects"
        changed = [
            change.path
            for layer in self.view.layers()
            for change in layer
            if not isinstance(change, Chmod) and change.path.is_relative_to(objects) and change.path != objects
        ]
        view = self.view
        while view.below and not view.locate(objects):
            view = view.below
        base = view.real(objects)
        if not changed:
            return base
        store = self._link_objects(changed)
        (store / "info" / "alternates").write_bytes(os.fsencode(base) + b"\n")
        return store

    def _link_objects(self, tops: Iterable[Path]) -> Path:
        """A new object folder that holds the files at and below these paths, but for the advice in `info`."""
        store = self.process.new_folder()
        (store / "info").mkdir()
        for path in (path for top in tops for path in self._files(top)):
            link = store / path.relative_to(self.common / "objects")
            if link.parent.name != "info" and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link_or_copy(self.view.real(path), link)
        return store


def _pack_lists(index: Path, name: bytes) -> bool:
    """A pack's index has a count for each first byte, then the names in order. True for any other format."""
    with open(index, "rb") as file:
        head = file.read(len(_PACK_INDEX_MARK) + 256 * 4)
        if not head.startswith(_PACK_INDEX_MARK):
            return True
        counts = (0, *struct.unpack_from(">256I", head.ljust(2048), len(_PACK_INDEX_MARK)))
        file.seek(counts[name[0]] * len(name), os.SEEK_CUR)
        return name in file.read(min(counts[name[0] + 1] - counts[name[0]], index.stat().st_size) * len(name))


def _staged(listed: Iterable[bytes]) -> dict[str, str]:
    lines = (os.fsdecode(line).partition("\t") for line in listed if line)
    return {path: about[7:-2] if about.endswith("0") else "" for about, _, path in lines}
