"""What each SDK's process is told, and how it reports."""

import json
import os
import sys

JOB = json.loads(sys.argv[1])
# The SDKs log to standard output.
_reports = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)


def _only_loopback(event, arguments):
    address = arguments[1] if event == "socket.connect" else arguments if event == "socket.getaddrinfo" else None
    if isinstance(address, tuple) and address[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise PermissionError(f"An SDK tried to reach {address[0]}")


sys.addaudithook(_only_loopback)


def report(**facts):
    print(json.dumps(facts), file=_reports, flush=True)
