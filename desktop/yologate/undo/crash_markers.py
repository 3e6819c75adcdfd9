"""What work that was cut off leaves in the data folder. Every start looks, so this imports none of the journal."""

import os
from pathlib import Path

from yologate.platform.folders import data_folder

GATHERING, PLACING, LANDED, REVERSED = "gathering", "placing", "landed", "reversed"


def store_folder(state: Path) -> Path:
    return Path(os.path.realpath(state / "journal"))


def is_cut_off(folder: Path) -> bool:
    """Whether the store in this folder has a transaction under way. It opens no database."""
    return any(marker.suffix[1:] in (GATHERING, PLACING) for marker in (folder / "marker").glob("*"))


def untidy_states() -> list[Path]:
    """The state folder of each workspace with a transaction, the undo of a turn or a stage left in it."""

    def is_untidy(state: Path) -> bool:
        try:
            folder = store_folder(state)
            return (folder / "goal").exists() or is_cut_off(folder) or any((state / "stages").glob("*"))
        except OSError:
            return True

    return list(filter(is_untidy, (data_folder() / "workspaces").glob("*")))
