import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from yologate.workspace.git.config import parse_config
from yologate.workspace.git.process import GitError

NOISE = ["[", "]", '"', '""', "\\", "\\\n", "\\n", '\\"', "\\\\", "#", ";", " ", "\n", "\r\n", "\0", "=", ".", "x", "é"]
noise = st.lists(st.sampled_from(NOISE), max_size=4).map("".join)
lines = st.tuples(st.sampled_from(["[Core]", '[a "B{}"]', "[a.B]{}", "Key = {}", 'k-1="{}"', "k{}", "{}"]), noise)
configs = st.lists(lines.map(lambda line: line[0].format(line[1])), max_size=5).map("\n".join)


def as_git_reads(data):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "file").write_bytes(data)
        command = ["git", "config", "--file", "file", "--no-includes", "--list", "-z"]
        done = subprocess.run(command, cwd=folder, capture_output=True)
    listed = os.fsdecode(done.stdout).split("\0")[:-1]
    return None if done.returncode else [entry.partition("\n")[::2] for entry in listed]


@given(configs)
@example("\ufeff[core][core] fsmonitor = x")
@example('[remote\t "a\\"b"]\nurl = "" a "b ; c" # d')
@example("[core]\nbare = false # \\\nfsmonitor = x\n")
@example("[core]\nfsmonitor = x\\\n")
@example('[core "fsmonitor\0"]\nharmless = x')
@example("[include]\npath = file")
def test_it_is_read_as_git_reads_it(text):
    try:
        settings = list(parse_config(text.encode(), strict=True))
    except GitError:
        settings = None
    assert settings == as_git_reads(text.encode())


def test_a_malformed_line_can_be_skipped():
    assert list(parse_config(b'[core]\n???\npager = "a\neditor = b', strict=False)) == [("core.editor", "b")]


@pytest.mark.parametrize("piece", [b'"', b" ", b"a", b"\\\n", b"[a ", b"a=\\\n", b'a="\\\n', b'\\"\\\n'])
def test_a_long_malformed_file_takes_little_time(piece):
    start = time.process_time()
    list(parse_config(b"[a]\nb=" + piece * 50_000 + b"\\q", strict=False))
    assert time.process_time() - start < 2
