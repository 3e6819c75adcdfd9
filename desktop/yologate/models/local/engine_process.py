"""The child process that serves one GGUF file. It ends when its input closes, so it never outlives its parent."""

import json
import os
import sys
import threading


def _end_with_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    watcher = threading.Thread(target=_end_with_parent, daemon=True)
    watcher.start()
    # Standard output is kept for the address alone.
    to_parent = os.dup(1)
    os.dup2(2, 1)
    sys.path.insert(0, order["engine"])
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = order["path"]
    params.n_ctx = order["context_tokens"]
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [order["key"]]
    params.ui = False
    params.endpoint_slots = False
    params.cache_ram_mib = 1024
    # A tray app runs all day: give the memory back when nobody is talking to it.
    params.sleep_idle_seconds = 600
    # On a CPU, thinking aloud costs minutes for each step.
    params.enable_reasoning = 0
    params.default_template_kwargs = {"enable_thinking": "false"}
    server = xllamacpp.Server(params)
    os.write(to_parent, f"{server.listening_address}\n".encode())
    watcher.join()


if __name__ == "__main__":
    main()
