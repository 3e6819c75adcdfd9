"""Random folders and change sets, and a way to compare what they come to."""

import os
import stat
from pathlib import Path

from yologate.undo.journal import StepLabel
from yologate.workspace.changes import ChangeSet, Chmod, FileView, Move, Put, Remove

LABEL = StepLabel("chat", "turn", "a change")
NAMES = ["a", "b", "c", "d e", "é.txt", os.fsdecode(b"\xff")]


def picture(*roots, view=None):
    """Names, modes, bytes, link targets and the times of files. A Chmod is not in a View, so it is laid over."""
    view = view or FileView()
    found = {}
    for root in roots:
        for path, status in view.walk(root):
            real = view.real(path)
            if stat.S_ISREG(status.st_mode):
                found[path] = (status.st_mode, real.read_bytes(), status.st_mtime_ns)
            else:
                found[path] = (status.st_mode, os.readlink(real) if stat.S_ISLNK(status.st_mode) else None)
    for change in view.changes:
        if isinstance(change, Chmod):
            found[change.path] = (stat.S_IFDIR | change.mode, None)
    return found


def write(root, files):
    """`files` maps a name to text or bytes, or to None for a folder."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.mkdir(exist_ok=True)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def texts(root):
    return {path.relative_to(root).as_posix(): path.read_bytes().decode() for path in root.rglob("*") if path.is_file()}


def put(workspace, name, content):
    """A Put of a file with this text, or of a folder with these files."""
    staged = workspace.new_stage() / "new"
    if isinstance(content, dict):
        staged.mkdir()
        write(staged, content)
    else:
        write(staged.parent, {"new": content})
    return Put(workspace.root / name, staged)


def land(journal, *changes, label=LABEL):
    return journal.land(ChangeSet.of(changes, FileView()), label)


def grow(random, path, depth=2):
    kind = random.random()
    if depth and kind < 0.45:
        path.mkdir()
        fill(random, path, depth - 1)
        path.chmod(random.choice([0o755, 0o755, 0o700, 0o555]))
    elif kind > 0.9:
        path.symlink_to(random.choice([*NAMES, "..", "missing"]))
    else:
        path.write_bytes(random.randbytes(random.choice([0, 3, 40])))
        path.chmod(random.choice([0o644, 0o755, 0o444]))


def fill(random, folder, depth=2):
    for name in random.sample(NAMES, random.randint(1, 4)):
        grow(random, folder / name, depth)


def _overlaps(path, others):
    return any(path.is_relative_to(other) or other.is_relative_to(path) for other in others)


def random_changes(random, workspace, view):
    """Every shape that a set may have: moves onto, into and out of what the same set puts or removes, and swaps."""
    stage = workspace.new_stage()
    paths = [path for root in workspace.roots for path, _ in view.walk(root)]
    folders = [path for path in paths if view.is_folder(path)]
    things = [path for path in paths if path not in workspace.roots]
    changes, targets, sources, new_folders = [], [], [], []
    for number in range(random.randint(1, 6)):
        kind = random.choice(["put", "put", "remove", "move", "move", "into", "swap"])
        path = random.choice(folders) / random.choice(NAMES)
        source = random.choice(things) if things else None
        if kind == "into" and new_folders:
            path = new_folders.pop() / random.choice(NAMES)
        elif _overlaps(path, targets) or any(other in path.parents for other in sources):
            continue
        if kind == "put":
            grow(random, stage / str(number))
            changes.append(Put(path, stage / str(number)))
            new_folders += [path] if FileView().is_folder(stage / str(number)) else []
        elif kind == "remove":
            if not view.exists(path) or path in sources:
                continue
            changes.append(Remove(path))
        elif source is None or _overlaps(source, [*sources, path]) or _is_taken(source, changes):
            continue
        else:
            changes.append(Move(path, source))
            if kind == "swap" and view.exists(path) and not _overlaps(source, targets) and not _overlaps(path, sources):
                changes.append(Move(source, path))
                targets.append(source)
                sources.append(path)
            sources.append(source)
        targets.append(path)
    after = view.after(changes)
    # A View hides a moved source even where the folder that replaces its own has something of that name.
    replacing = view.after([change for change in changes if any(change.path in source.parents for source in sources)])
    hidden = [replacing.locate(source) for source in sources if replacing.locate(source) != view.locate(source)]
    if any(real and os.path.lexists(real) for real in hidden):
        return random_changes(random, workspace, view)
    folder = random.choice([path for root in workspace.roots for path, _ in after.walk(root) if after.is_folder(path)])
    if not changes or (random.random() < 0.4 and folder not in targets):
        changes.append(Chmod(folder, random.choice([0o750, 0o555, 0o777])))
    return ChangeSet.of(changes, view)


def _is_taken(source: Path, changes):
    return any(source in change.path.parents or change == Remove(source) for change in changes)
