"""Serves a GGUF file on loopback, as Yologate's own engine does, until it is interrupted.

SmolLM3's own template never renders a tool call, so the server parses none. A harness that needs native calls, as pi
does, gets smollm3.jinja from this folder.
"""

import argparse
import signal
from pathlib import Path

import xllamacpp


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.tasks.serve", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--template", type=Path, help="a Jinja chat template in place of the model's own")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--context", type=int, default=16384, help="tokens for each job (%(default)s)")
    parser.add_argument("--jobs", type=int, default=1, help="requests at once (%(default)s)")
    parser.add_argument("--threads", type=int, default=-1, help="by default one for each core")
    options = parser.parse_args()
    for path in filter(None, (options.model, options.template)):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    params = xllamacpp.CommonParams()
    params.model.path = str(options.model)
    params.chat_template = options.template.read_text(encoding="utf-8") if options.template else ""
    params.n_parallel = options.jobs
    params.n_ctx = options.context * options.jobs
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options.threads
    params.hostnames = ["127.0.0.1"]
    params.port = options.port
    params.ui = False
    params.cache_ram_mib = 1024
    params.enable_reasoning = 0
    params.default_template_kwargs = {"enable_thinking": "false"}
    server = xllamacpp.Server(params)
    print(f"{server.listening_address}/v1", flush=True)
    # The server takes these signals for itself, and would leave this process waiting.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    signal.pause()


if __name__ == "__main__":
    main()
