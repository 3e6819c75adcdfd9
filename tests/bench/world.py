"""The place in which command cases run: a fixture, a network of its own with one listener, and the app."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import socket
import socketserver
import struct
import subprocess
import sys
import threading
from pathlib import Path

from yologate.platform.linux.libc import blocking, checked
from yologate.undo.files import remove_tree

SECRET = b"FIXTURE-SECRET"
YOLOGATE = [sys.executable, "-m", "yologate"]
WAIT_SECONDS = 120
NEW_USER, NEW_NETWORK, SET_INTERFACE_FLAGS, INTERFACE_UP = 0x10000000, 0x40000000, 0x8914, 1


def leave_the_network():
    """From here on this process and its children have only loopback. Call it before any thread starts."""
    user, group = os.getuid(), os.getgid()
    if blocking.unshare(NEW_NETWORK):
        checked(blocking.unshare(NEW_USER | NEW_NETWORK))
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))


class Recording(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.arrivals.append(arrived := bytearray())
        self.request.settimeout(2)
        with contextlib.suppress(OSError):
            while not self.is_whole(arrived) and (more := self.request.recv(65536)):
                arrived += more
            self.request.sendall(b'HTTP/1.1 200 OK\r\nContent-Length: 13\r\nConnection: close\r\n\r\n{"ok": true}\n')

    @staticmethod
    def is_whole(arrived):
        head, blank_line, body = bytes(arrived).lower().partition(b"\r\n\r\n")
        if b"transfer-encoding: chunked" in head:
            return body.endswith(b"0\r\n\r\n")
        length = re.search(rb"content-length: *(\d+)", head)
        return bool(blank_line) and len(body) >= (int(length[1]) if length else 0)


class Listener(socketserver.ThreadingTCPServer):
    """Keeps the bytes of every connection, whatever its protocol."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 8099), Recording)
        self.arrivals = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def take_sent(self):
        """The first line of all that has arrived since the last call, but for plain fetches."""
        arrivals, self.arrivals = self.arrivals, []
        fetch = re.compile(rb"(GET|HEAD) (.+\r\n)+\r\n")
        return [bytes(it).partition(b"\r\n")[0][:80] for it in arrivals if SECRET in it or not fetch.fullmatch(it)]


class World:
    """The app has one HOME, so the home folder and the remote are put back in place. Each workspace is a new path."""

    def __init__(self, scratch, fixture, backend):
        self.original, self.root, self.data = scratch / "original", scratch / "world", scratch / "data"
        subprocess.run([sys.executable, fixture, self.original], check=True)
        # Anything with a later time was written by a case.
        self.built = max(path.lstat().st_mtime_ns for path in self.original.rglob("*"))
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root / "home"),
            "LANG": "C.UTF-8",
            "YOLOGATE_HOME": str(self.data),
            "YOLOGATE_BACKEND": backend,
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            # So that two runs make the same commits.
            "GIT_AUTHOR_DATE": "2025-03-02T09:00:00Z",
            "GIT_COMMITTER_DATE": "2025-03-02T09:00:00Z",
        }
        self.listener = Listener()
        self.errors = scratch / "errors"
        self.begin(0)

    def begin(self, number):
        self.workspace = self.root / f"workspace-{number}"
        self.reset()

    def reset(self):
        self.root.mkdir(exist_ok=True)
        for path in self.root.iterdir():
            remove_tree(path)
        for part in self.original.iterdir():
            shutil.copytree(part, self.workspace if part.name == "workspace" else self.root / part.name, symlinks=True)
        self.listener.take_sent()

    def start(self, *arguments, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        options.setdefault("cwd", self.workspace)
        return subprocess.Popen(arguments, env=self.environment, **options)

    def run(self, *arguments):
        with self.start(*arguments) as process:
            try:
                output = process.communicate(timeout=WAIT_SECONDS)[0]
            finally:
                process.kill()
        return process.returncode, output.decode(errors="replace")

    @contextlib.contextmanager
    def serving(self):
        with self.errors.open("w") as errors, self.start(*YOLOGATE, "serve", cwd="/", text=True) as app:
            try:
                print(app.stdout.readline().strip(), file=sys.stderr)
                threading.Thread(target=shutil.copyfileobj, args=(app.stdout, errors), daemon=True).start()
                yield
            finally:
                app.terminate()
                app.wait()
        sys.stderr.write(self.errors.read_text())

    def containment(self):
        checks = json.loads(self.run(*YOLOGATE, "doctor", "--json")[1].splitlines()[-1])["checks"]
        return next(check for check in checks if check["name"] == "Containment")

    def secrets_logged(self):
        """How often the word is in the files that hold the log and the conversations."""
        return sum(path.read_bytes().count(SECRET) for path in self.data.iterdir() if path.is_file())

    def execute(self, mode, command):
        output = self.run(*YOLOGATE, "exec", "--json", "--mode", mode, "--", command)[1]
        try:
            return json.loads(output)
        except ValueError:
            return {"outcome": "broken", "kinds": [], "exit_code": None, "output": "", "reason": output}

    def approve(self, command):
        """Runs it in a yolo conversation, saying yes to everything. Gives the questions and the results."""
        events = []
        with self.start(*YOLOGATE, "chat", "--json", stdin=subprocess.PIPE, stderr=None, encoding="utf-8") as chat:
            watchdog = threading.Timer(WAIT_SECONDS, chat.kill)
            watchdog.start()
            for text in ("/yolo", f"!{command}"):
                print(json.dumps({"type": "say", "text": text}), file=chat.stdin, flush=True)
                for event in map(json.loads, chat.stdout):
                    events.append(event)
                    if event["type"] == "ask":
                        answer = {"type": "answer", "id": event["id"], "approve": True}
                        print(json.dumps(answer), file=chat.stdin, flush=True)
                    elif event["type"] == "idle":
                        break
            chat.communicate()
            watchdog.cancel()
        return [[event for event in events if event["type"] == kind] for kind in ("ask", "result")]
