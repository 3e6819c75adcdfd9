"""The marker files in the data folder that show a transaction which a crash interrupted."""

import os
from pathlib import Path

from yologate.platform.folders import data_folder

GATHERING, PLACING, LANDED, REVERSED = "gathering", "placing", "landed", "reversed"


def store_folder(state: Path) -> Path:
    return Path(os.path.realpath(state / "journal"))


def is_interrupted(folder: Path) -> bool:
    """Whether the store in this folder has a transaction under way. It opens no database."""
    return any(marker.suffix[1:] in (GATHERING, PLACING) for marker in (folder / "marker").glob("*"))


def untidy_states() -> list[Path]:
    """The state folder of each workspace with a transaction, the undo of a turn or a stage left in it."""

    def needs_recovery(state: Path) -> bool:
        try:
            folder = store_folder(state)
            return (folder / "goal").exists() or is_interrupted(folder) or any((state / "stages").glob("*"))
        except OSError:
            return True

    return list(filter(needs_recovery, (data_folder() / "workspaces").glob("*")))
