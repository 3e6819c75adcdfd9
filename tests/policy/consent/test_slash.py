import subprocess
import sys

import pytest

from yologate.policy.consent.reader import read_consent


@pytest.mark.parametrize(
    ("text", "seconds", "for_task", "task"),
    [
        ("/yolo", None, False, ""),
        ("  /YOLO!\r\n", None, False, ""),
        ("\ufeff／Ｙｏｌｏ", None, False, ""),
        ("@helper /yolo", None, False, ""),
        ("<@123> /yolo on", None, False, ""),
        ("/yolo@some_bot 45s", 45, False, ""),
        ("/yolo 30m", 1800, False, ""),
        ("/yolo　３０ｍ", 1800, False, ""),
        ("/yolo 1h30m Fix It", 5400, False, "Fix It"),
        ("/yolo 1.5h", 5400, False, ""),
        ("/yolo 2d", 172800, False, ""),
        ("/yolo on 30 minutes", 1800, False, ""),
        ("/yolo for half an hour, tidy up", 1800, False, "tidy up"),
        ("/yolo 1 hour and 15 minutes", 4500, False, ""),
        ("/yolo 30分钟", 1800, False, ""),
        ("/yolo 兩個小時", 7200, False, ""),
        ("/yolo 30분 만들어 줘", 1800, False, "만들어 줘"),
        ("/yolo 한 시간 반 동안", 5400, False, ""),
        ("/yolo 30分間だけ", 1800, False, ""),
        ("/yolo task", None, True, ""),
        ("/yolo for this task", None, True, ""),
        ("/yolo task fix the build", None, True, "fix the build"),
        ("/yolo until you're done", None, True, ""),
        ("/yolo tasks.md needs sorting", None, False, "tasks.md needs sorting"),
        ("/yolo\nfix the build", None, False, "fix the build"),
        ("/yolo修一下测试", None, False, "修一下测试"),
        ("/yolo can you fix the build?", None, False, "can you fix the build?"),
        ("/yolo set the timeout to 30 seconds", None, False, "set the timeout to 30 seconds"),
        ("/yolo write a note for tomorrow", None, False, "write a note for tomorrow"),
        ("/yolo list files while I read", None, False, "list files while I read"),
        ("/yolo find what broke", None, False, "find what broke"),
        ("/yolo 看看为什么报错", None, False, "看看为什么报错"),
        ("/yolo stop the dev server", None, False, "stop the dev server"),
        ("/yolo no new files, just edit a.py", None, False, "no new files, just edit a.py"),
        ("/yolo fix the build, for 10 minutes", 600, False, "fix the build, for 10 minutes"),
    ],
)
def test_yolo_grants(text, seconds, for_task, task):
    read = read_consent(text)
    assert (read.label, read.seconds, read.for_task, read.task) == ("grant", seconds, for_task, task)


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("/safe", ""),
        ("／ＳＡＦＥ", ""),
        ("/safe on", ""),
        ("/safe why did you delete that?", "why did you delete that?"),
        ("/yolo off", ""),
        ("/yolo stop", ""),
        ("/yolo don't", ""),
        ("/yolo OFF and show the diff", "and show the diff"),
        ("/yolo 끄기", ""),
        ("/yolo 꺼줘", ""),
        ("/yolo 关掉", ""),
        ("/yolo /safe", ""),
        ("/yolo /yolo /safe", ""),
        ("/yolo ask me first from now on", ""),
        ("ok /safe", ""),
    ],
)
def test_revokes(text, task):
    read = read_consent(text)
    assert (read.label, read.task) == ("revoke", task)


@pytest.mark.parametrize(
    "limit",
    [
        "0m",
        "-5m",
        "30",
        "30x",
        "30 mni",
        "1h30",
        "999d",
        "0.1s",
        "1e9s",
        "9" * 200 + "m",
        "1,5h",
        "until 5pm",
        "for a bit",
        "30分钟后",
        "당분간",
        "for lunch",
        "fix it, until 5pm",
        "점심때까지",
        "for seventy minutes",
    ],
)
def test_a_limit_that_cannot_be_read_grants_nothing(limit):
    read = read_consent(f"/yolo {limit}")
    assert read.label == "none"
    assert "/yolo 30m" in read.problem


@pytest.mark.parametrize(
    "text",
    [
        "/yolo?",
        "/yolo ?",
        "/yolo 30m?",
        "/yolo task 是什么意思",
        "/yolo 有风险吗",
        "/yolo？",
        "/yolo is risky",
        "/yolo 是什么",
        "/yolo는 뭐야",
        "/yolo 하면 어떻게 돼",
        "/yoloって何",
        "/yolo what does it do",
        "/yolo help",
        "/yolo status",
        "/safe 是什么意思",
        "/safe off",
        "/yolov8/runs",
        "/yolo/weights is full",
        "/yolo.py",
        "/yolo-old",
        "/safer",
        "`/yolo`",
        '"/yolo"',
        "> /yolo",
        "```\n/yolo\n```",
        "the log shows\n/yolo",
        "!/yolo",
        "! echo yes",
        "/yolo just kidding",
    ],
)
def test_talk_of_a_command_is_not_the_command(text):
    assert read_consent(text).label == "none"


def test_a_long_task_is_kept_whole():
    task = "sort these\n" + "pear\n" * 5000 + "fig"
    assert read_consent(f"/yolo 5m {task}").task == task


def test_a_command_loads_no_grammar():
    script = """
from yologate.policy.consent import grammar, lexicon, reader
assert [reader.read_consent(text).label for text in ("/yolo", "/yolo 5m", "/safe")] == ["grant", "grant", "revoke"]
assert not grammar.grammar.cache_info().currsize + lexicon.lexicon.cache_info().currsize
"""
    subprocess.run([sys.executable, "-c", script], check=True)
