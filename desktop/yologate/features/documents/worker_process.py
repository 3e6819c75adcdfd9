"""Runs one job in a process of its own, so that a parser that hangs or crashes harms nothing else."""

import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import msgspec

from yologate.features.documents.jobs import Job, JobResult
from yologate.platform.own_executable import helper_command
from yologate.platform.processes import child_environment
from yologate.protocol.errors import YologateError
from yologate.text.translation import current_language, tr

MAX_SECONDS = 60
STOP_CHECK_SECONDS = 0.05


def run_job(job: Job, stopped: threading.Event) -> JobResult:
    command = [*helper_command("yologate.features.documents.worker"), current_language(), str(MAX_SECONDS)]
    request, deadline = msgspec.msgpack.encode(job), time.monotonic() + MAX_SECONDS
    with (
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(os.environ),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ) as process,
        ThreadPoolExecutor(1) as pool,
    ):
        exchange = pool.submit(process.communicate, request)
        try:
            while not wait([exchange], STOP_CHECK_SECONDS).done:
                if stopped.is_set():
                    raise YologateError(tr("Stopped."))
                if time.monotonic() > deadline:
                    raise YologateError(
                        tr(
                            "{path} took more than {seconds} seconds, so it is damaged or too complex.",
                            path=job.name,
                            seconds=MAX_SECONDS,
                        )
                    )
        finally:
            process.kill()
    if process.returncode:
        raise YologateError(tr("{path} crashed its parser, so it is damaged or too large for memory.", path=job.name))
    answer = msgspec.msgpack.decode(exchange.result()[0], type=JobResult)
    if answer.failed:
        raise YologateError(answer.text)
    return answer
