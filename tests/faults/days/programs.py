"""The two programs that save marked data during a day: a `server` in the sandbox, and the user's own `holder`.

Each takes orders as lines of JSON, and answers with the marks that it has saved and the file that each went to.
"""

import contextlib
import itertools
import json
import os
import select
import socket
import sqlite3
import sys


class Saver:
    def __init__(self, name, prefix):
        self.name, self.saved = name, []
        self._marks = (f"MARK{prefix}x{number}Z" for number in itertools.count())
        self._database = sqlite3.connect(f"{name}.db", 60, isolation_level=None)
        self._database.execute("PRAGMA journal_mode = WAL")
        self._database.execute("PRAGMA synchronous = OFF")
        self._database.execute("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, text)")
        self.reopen()

    def reopen(self):
        self._log = os.open(f"{self.name}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)

    @contextlib.contextmanager
    def _saving(self, path):
        yield (mark := next(self._marks))
        self.saved.append((mark, os.path.abspath(path)))

    def save(self):
        with self._saving(f"{self.name}.db") as mark:
            self._database.execute("INSERT INTO notes (text) VALUES (?)", [mark])
        with self._saving(f"{self.name}.log") as mark:
            os.write(self._log, f"{mark} was logged\n".encode())

    def upload(self, path):
        with self._saving(path) as mark, open(path, "x") as file:
            file.write(f"{mark} was uploaded by somebody who has no other copy of it\n")

    def delete(self, path):
        os.remove(path)

    def empty(self, path):
        with open(path, "w") as file:
            file.write("emptied\n")

    def replace(self, path):
        with open(draft := f"{path}.draft", "w") as file:
            file.write("replaced\n")
        try:
            os.replace(draft, path)
        except OSError:
            os.remove(draft)

    def rest(self):
        pass

    def obey(self, orders, answers):
        for line in orders:
            order, *arguments = json.loads(line)
            if order == "race":
                while not select.select([orders], [], [], 0.02)[0]:
                    self.save()
                continue
            with contextlib.suppress(OSError):
                getattr(self, order)(*arguments)
            answers.write(json.dumps(self.saved).encode() + b"\n")
            self.saved.clear()


def main(role, prefix):
    saver = Saver(role, prefix)
    if role == "holder":
        with open(0, "rb", buffering=0) as orders, open(1, "wb", buffering=0) as answers:
            saver.obey(orders, answers)
    else:
        listener = socket.create_server(("127.0.0.1", 0))
        os.mkdir(f"port-{prefix}-{listener.getsockname()[1]}")
        with listener.accept()[0].makefile("rwb", buffering=0) as stream:
            saver.obey(stream, stream)


if __name__ == "__main__":
    main(*sys.argv[1:])
