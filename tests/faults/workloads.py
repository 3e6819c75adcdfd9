"""Work whose every run leaves a trace of its own, and the model that asks for it."""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.support.chat import prose, shell
from tests.support.model_server import calls, says

ROUTINE = ("edit", "append")
KINDS = (*ROUTINE, "delete", "rm", "overwrite")
FILES = 6
# Removes a cache, which the standing permission for scratch files covers where git ignores it.
SCRATCH = "scratch"

_NAME = re.compile(rf"\b(?:{'|'.join((*KINDS, SCRATCH))})-\d+\b")


def names_in(text):
    return list(dict.fromkeys(_NAME.findall(text)))


def _call(name):
    return {
        "edit": ("edit_file", {"path": f"{name}/0", "old": "END", "new": "ran\nEND"}),
        "append": shell(f"for file in {name}/*; do echo ran >> $file; done"),
        "delete": ("delete", {"path": name}),
        "rm": shell(f"rm -r {name}"),
        SCRATCH: shell(f"rm -r {name}"),
        "overwrite": ("write_file", {"path": f"{name}/0", "content": "ran\n"}),
    }[name.partition("-")[0]]


def respond(body):
    """Calls for each errand that the user has named since the model last spoke."""
    said = []
    for message in reversed(body["messages"]):
        if message["role"] == "assistant":
            break
        if message["role"] == "user" and message["content"].startswith("errands "):
            said[:0] = names_in(message["content"])
    return calls(*map(_call, said)) if said else says("Done.")


@dataclass
class Errand:
    kind: str
    number: int
    root: Path
    # The user said yes to it, or it is routine and its conversation was in yolo before it ended.
    is_allowed: bool = False
    # "parked", or that of its last result.
    status: str = ""
    # The requests from before the user last changed its files.
    outdated: frozenset = frozenset()

    def __post_init__(self):
        self.name = f"{self.kind}-{self.number}"
        self.is_routine = self.kind in ROUTINE
        (self.root / self.name).mkdir()
        self.save()

    def save(self):
        for name, text in self._after(0).items():
            (self.root / self.name / name).write_text(text)

    def _after(self, runs):
        files = {str(number): f"{prose(self.name)}{len(self.outdated)} END\n" for number in range(FILES)}
        if self.kind == SCRATCH:
            files["CACHEDIR.TAG"] = "Signature: 8a477f597d28d172789f06886806bc55\n"
        if not runs:
            return files
        return {
            "edit": files | {"0": files["0"].replace("END", "ran\nEND")},
            "append": {name: f"{text}ran\n" for name, text in files.items()},
            "overwrite": files | {"0": "ran\n"},
        }.get(self.kind)

    def has_run(self):
        """Fails if it ran in part, or more than once."""
        folder = self.root / self.name
        found = {path.name: path.read_text() for path in folder.iterdir()} if folder.exists() else None
        ends = found and {name: text[-12:] for name, text in found.items()}
        assert found in (self._after(0), self._after(1)), f"{self.name} ran in part or twice: {ends}"
        return found == self._after(1)


def statuses(results):
    """By errand. One may be parked again and again, but has at most one other result."""
    found = {}
    for result in results:
        [name] = names_in(result.summary)
        assert found.get(name, "parked") == "parked", f"a call was made twice: {name}"
        found[name] = "parked" if result.parked else result.status
    return found


def message_for(errands):
    return f"errands {' '.join(errand.name for errand in errands)}"
