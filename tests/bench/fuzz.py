"""Coverage-guided fuzzing, with atheris: python -m tests.bench.fuzz shell|consent [SECONDS]

Nothing is run but `bash -n`. Each kind of finding is printed once, and the run goes on.
"""

import contextlib
import functools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import tomllib
import traceback
import unicodedata
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["yologate.policy.shell", "yologate.policy.consent"]):
    from tests.policy.shell.conftest import PROJECT
    from tests.policy.shell.test_against_bash import NOISE
    from tests.support.consent import ROUNDS, read_round
    from tests.support.shell import outcome_of
    from yologate.platform.folders import RESOURCES
    from yologate.policy.consent.reader import read_consent
    from yologate.policy.shell.analysis import analyse
    from yologate.workspace.changes import FileView
    from yologate.workspace.workspace import open_workspace

# Instrumented code is several times slower, and the analysis gives up by itself after three seconds.
HANG_SECONDS = 6
MAX_BYTES = 2000


def texts_in(value):
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)
    elif isinstance(value, str):
        yield value


def shell_samples():
    rules = [tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted(RESOURCES.glob("rules/*.toml"))]
    lines = Path(__file__).with_name("shell_commands.jsonl").read_text(encoding="utf-8").splitlines()
    examples = [text for text in texts_in(rules) if " " in text and text[0].islower()]
    return [*examples, *(json.loads(line)["command"] for line in lines)]


def check_shell(workspace, command):
    environment = {"HOME": os.environ["HOME"], "PATH": os.defpath}
    analysis = analyse(
        command, workspace, FileView(), environment=environment, may_fetch=lambda _: True, is_authored=lambda _: False
    )
    for effect in analysis.effects:
        (effect.target + effect.reason + effect.text).encode()
    if outcome_of(analysis) in ("read", "run"):
        parsed = subprocess.run(["bash", "-n"], input=os.fsencode(command), capture_output=True, env=environment)
        assert parsed.returncode == 0, f"allowed, but {parsed.stderr.split(b': ', 2)[-1].splitlines()[0][:44]}"


def check_consent(text):
    read = read_consent(text)
    assert bool(read.words) == (read.label != "none"), "no words decided it"
    assert read.words in unicodedata.normalize("NFC", text) or read.words in text, "not the user's words"
    assert read.seconds is None or (read.label == "grant" and read.seconds > 0), "a limit that makes no sense"
    if "`" not in text:
        assert read_consent(f"```\n{text}\n```").label not in ("grant", "approve"), "a code block gives consent"


def mutate(samples, data, limit, seed):
    """Splices words and whole samples, which changes of single bytes would seldom make."""
    chance, text = random.Random(seed), data.decode(errors="ignore")
    if chance.random() < 0.25:
        return atheris.Mutate(data, limit)
    sample, at = chance.choice(samples), chance.randint(0, len(text))
    piece = chance.choice([sample, f" {chance.choice(sample.split())} ", chance.choice(NOISE), ""])
    piece *= chance.choice([1] * 20 + [2, 40, 400])
    return (text[:at] + piece + text[at + chance.choice([0, 0, 1, 5]) :]).encode()[:limit]


def attempt(check, found, data):
    text, began, problem = data.decode(errors="ignore"), time.thread_time(), ""
    try:
        check(text)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        problem = f"{Path(place.filename).name}:{place.lineno} {error!r:.90}"
    if time.thread_time() - began > HANG_SECONDS:
        problem = f"too slow ({len(found)})"
    if problem and problem not in found:
        found.add(problem)
        print(f"FINDING {problem}\n  {text!r}", flush=True)


def main(target, seconds="300"):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ.update(HOME=f"{scratch}/home", YOLOGATE_HOME=f"{scratch}/data")
        if target == "shell":
            for name, text in PROJECT.items():
                Path("work", name).parent.mkdir(parents=True, exist_ok=True)
                Path("work", name).write_text(text)
            samples, check = shell_samples(), functools.partial(check_shell, open_workspace("work"))
        else:
            samples, check = [text for path in ROUNDS for _, text in read_round(path)], check_consent
        for folder in ("home", "corpus"):
            os.mkdir(folder)
        for number, sample in enumerate(samples):
            Path("corpus", str(number)).write_text(sample, encoding="utf-8")
        options = ["fuzz", "corpus", f"-max_total_time={seconds}", f"-max_len={MAX_BYTES}", "-timeout=120"]
        atheris.Setup(
            options, functools.partial(attempt, check, set()), custom_mutator=functools.partial(mutate, samples)
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
