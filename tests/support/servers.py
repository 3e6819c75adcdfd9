"""A server to run in the background, and the runtime's list of such commands."""

import queue
import sys

from tests.support.chat import WAIT_SECONDS
from yologate.protocol.commands import GetOverview

SERVER = "sh serve.sh"
_SCRIPT = """
import os, signal, socket, sys, time
saved = open("saved", "a", buffering=1)
print("at the start", file=saved)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("at the end", file=saved)))
server = socket.create_server(("127.0.0.1", 0))
print("<b>up</b> on", server.getsockname()[1], flush=True)
while True:
    server.accept()[0].close()
    print("served", flush=True)
"""


def write_server(root):
    (root / "server.py").write_text(_SCRIPT)
    (root / "serve.sh").write_text(f"exec {sys.executable} -I server.py\n")


def listed(link, is_wanted):
    """The background commands, once they are as wanted."""
    news = queue.Queue()
    stop = link.watch(news.put)
    while not is_wanted(running := link.send(GetOverview()).result(WAIT_SECONDS).background):
        news.get(timeout=WAIT_SECONDS)
    stop()
    return running
