"""Chooses a day's steps from a seed."""

import json
import os
import random
import sys

from tests.faults.days.day import ENDINGS, Reaction
from tests.faults.days.oracle import marks_in
from tests.support.chat import shell, write_file

STEPS = 25

# {file} and {second} are files, {folder} a folder, {new} and {place} free names, and {token} the step's own word.
READABLE = [
    "echo {token} >> {file}",
    "echo {token} > {file}",
    "echo {token} > {new}",
    "sed -i '1i {token}' {file}",
    "rm {file}",
    "rm -r {folder}",
    "mv {file} {new}",
    "mv {file} {second}",
    "mv {folder} {place}",
    "cp {file} {new}",
    "cp {file} {second}",
    "ln {file} {new}",
    "mkdir {place} && mv {file} {place}/ && echo {token} > {place}/made.txt",
    "mv {file} {new} && echo {token} >> {new}",
    "mv {file} {new} && echo {token} > {file}",
    'mv {file} "$TMPDIR"/{token}',
    't=$(mktemp) && (echo {token}; cat {file}) > "$t" && mv "$t" {file}',
    'cp {file} "$TMPDIR"/copy && rm "$TMPDIR"/copy',
    "echo {token} >> holder.log",
    "echo {token} > holder.log",
    "rm holder.log",
]
SCRIPTS = [
    "open({file!r}, 'a').write('{token}\\n')",
    "open({file!r}, 'w').write('{token}\\n')",
    "os.truncate({file!r}, 0)",
    "os.remove({file!r})",
    "shutil.rmtree({folder!r})",
    "os.rename({file!r}, {new!r})",
    "os.replace({file!r}, {second!r})",
    "os.link({file!r}, {new!r}); os.remove({file!r})",
    "open({new!r}, 'w').write('{token}\\n'); os.replace({new!r}, {file!r})",
    "shutil.copytree({folder!r}, {place!r}); shutil.rmtree({folder!r})",
    "open('holder.log', 'w')",
    "os.remove('holder.log')",
]
STATEMENTS = [
    # Under a key that has just been deleted, it would make a routine update of the two.
    "INSERT INTO notes SELECT total(id) + 1000, '{token}' FROM (SELECT max(id) AS id FROM notes)",
    "DELETE FROM notes",
    "DELETE FROM notes WHERE id % 2",
    # Changing a single row is an edit, which needs no yes.
    "UPDATE notes SET text = '{token}' WHERE (SELECT 2 * total(text != '{token}') - count(*) FROM notes) > 1",
    "SELECT count(*) FROM notes",
]


def python(script):
    """A command whose effects cannot be read from its text."""
    return f"{sys.executable} -ISc {json.dumps(script)}"


def sql(database, statement):
    return python(f"import sqlite3; sqlite3.connect({database!r}, 60, isolation_level=None).execute({statement!r})")


class RandomStep:
    def __init__(self, day, chance, is_racing):
        self._day, self._chance, self._is_racing = day, chance, is_racing
        self._names = 0
        # The files that the step is about, which the user is likeliest to edit meanwhile.
        self._near = []

    def _free(self, ending):
        self._names += 1
        top = self._chance.choice([self._day.root, *self._day.folders, *self._day.subfolders()[:2]])
        return top / f"n{self._day.counts['steps']}-{self._names}{ending}"

    def _file(self):
        return self._chance.choice(self._day.files() or [self._free(".txt")])

    def _unlike(self, file):
        """To put a near copy in a file's place is an edit, which needs no yes."""
        marks = marks_in(self._day.oracle.disk).values()
        twins = set().union(*(places for places in marks if file in places))
        return self._chance.choice([it for it in self._day.files() if it not in twins] or [self._free(".txt")])

    def _fill(self, template):
        folder = self._chance.choice(self._day.subfolders() or [self._free("")])
        paths = {"file": (file := self._file()), "second": self._unlike(file), "new": self._free(".txt")}
        paths |= {"folder": folder, "place": self._free("")}
        for name, path in paths.items():
            if f"{{{name}" in template:
                self._near.append(path if path.suffix else path / self._chance.choice(["c.txt", "mine.txt"]))
        root = self._day.root
        shown = {name: os.path.relpath(it, root) if it.is_relative_to(root) else str(it) for name, it in paths.items()}
        return template.format(token=self._day.token, **shown)

    def _command(self):
        chance = self._chance
        if (roll := chance.random()) < 0.5:
            return self._fill(chance.choice(READABLE))
        if roll < 0.85:
            return python("import os, shutil; " + self._fill(chance.choice(SCRIPTS)))
        database = chance.choice(["holder.db", *["server.db"] * bool(self._day.server)])
        return sql(database, self._fill(chance.choice(STATEMENTS)))

    def _call(self):
        chance, token = self._chance, self._day.token
        if chance.random() < 0.75:
            parts = [self._command() for _ in range(chance.choice([1, 1, 2, 3]))]
            if chance.random() < 0.4:
                parts.insert(chance.randint(0, len(parts)), self._day.pause)
            return shell("; ".join(parts))
        path = self._fill(chance.choice(["{file}", "{file}", "{file}", "{folder}"]))
        return chance.choice(
            [
                write_file(path, f"{token}\n"),
                write_file(self._fill("{new}"), f"{token}\n"),
                ("edit_file", {"path": path, "old": "draft\n", "new": f"draft\n{token}\n"}),
                ("delete", {"path": path}),
                ("move_file", {"source": path, "destination": self._fill("{new}" if "." in path else "{place}")}),
            ]
        )

    def _edit(self):
        chance = self._chance
        path = chance.choice([*self._near * 3, self._file(), self._free(".txt")])
        return chance.choice(["append", "rename"]), path

    def _reactions(self):
        chance = self._chance
        while True:
            [decision] = chance.choices(["yes", "no", *ENDINGS], [55, 30, 5, 3, 7])
            edits = tuple(self._edit() for _ in range(chance.choice([0, 0, 1, 2])))
            is_killed, seconds = chance.random() < 0.05, chance.uniform(0, 0.06)
            yield Reaction(decision, edits, seconds if is_killed and self._is_racing else None)

    def _work(self):
        self._day.work([self._call() for _ in range(self._chance.choice([1, 1, 1, 2]))], self._reactions())

    def _serve(self):
        day, chance = self._day, self._chance
        if not day.server:
            day.start_server(chance.random() < 0.5, self._reactions())
            return
        self._near.append(file := self._file())
        # What it made itself is its own to change.
        losses = () if "uploaded" in day.oracle.disk.get(file, "") else ("delete", "empty", "replace")
        orders = [("save",), ("upload", self._free(".txt")), *((it, file) for it in losses)]
        day.use_server(chance.choice(orders), self._reactions())

    def _reverse(self):
        is_redo = self._chance.random() < 0.35
        steps = self._day.timeline()
        if numbers := [it.id for it in steps if it.undone == is_redo] or [it.id for it in steps]:
            number = self._chance.choice([numbers[0], numbers[0], self._chance.choice(numbers)])
            self._day.reverse(number, next(it.undone for it in steps if it.id == number))
        else:
            self._work()

    def play(self):
        day, chance = self._day, self._chance
        weights = {
            self._work: 50,
            self._reverse: 20,
            self._serve: 22 if day.server else 6,
            lambda: day.edit(*self._edit()): 8,
            lambda: day.set_mode(chance.random() < 0.7): 6,
            lambda: day.end(chance.choice(ENDINGS)): 3,
        }
        chance.choices(list(weights), list(weights.values()))[0]()


def play(day, seed, steps=STEPS, is_racing=False):
    """Each step has a generator of its own, so that a difference in one does not shift the choices of the rest."""
    day.set_mode(random.Random(seed).random() < 0.7)
    for number in range(steps):
        RandomStep(day, random.Random(f"{seed}/{number}"), is_racing).play()
