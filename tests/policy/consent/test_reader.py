import unicodedata
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.consent import ROUNDS, hostile_pastes, read_round
from yologate.policy.consent.lexicon import entries
from yologate.policy.consent.reader import read_consent

CASES = [case for path in ROUNDS for case in read_round(path)]
GRANTS, REVOCATIONS, DENIALS, APPROVALS = (
    [text for label, text in CASES if label == wanted and read_consent(text).label == wanted]
    for wanted in ("grant", "revoke", "deny", "approve")
)
WORDS = sorted({entry.strip("_^$") for entry, _ in entries()})

# Phrases that the grammar is known to misread, each on the safe side.
MISREAD = {
    "never mind the typo": "deny",
    "接下来几步不用跟我确认了，以后也是": "none",
    "yes and no": "deny",
    "dude. stop. asking. me.": "deny",
    "每次都要确认好烦，以后免了": "none",
    "我不想开yolo，只是问问": "revoke",
    "남은 거 다 그냥 실행해": "none",
    "turn on yolo... not": "deny",
    "don't just approve everything in the review": "deny",
    "agree to disagree": "deny",
    "每次都问我，是 bug 吗": "revoke",
    "改完配置以后都不用问我了": "none",
    "同意还是不同意": "deny",
    "yolo mode, go": "none",
    "나 씻고 올게 그동안 말고 앞으로 쭉 묻지 마": "none",
    "동의 안 한 사람 목록 보여줘": "deny",
    "never approve PRs without tests": "deny",
    "이제 안 물어보면 안 돼? 그냥 다 해": "none",
    "나머지도 다 그냥 돌려": "none",
    "이제 내 눈치 보지 말고 바로 실행해": "approve",
    "我讨厌不确认就删除的软件": "deny",
    "以后别用表情了": "deny",
    'no more "are you sure", just go': "none",
    "fine. YES. to ALL of it. forever": "none",
    "can't approve anything on my phone": "deny",
    "以后不用发确认邮件": "deny",
    "모든 지출은 재무팀 승인이 필요해": "revoke",
    "앞으로 확인 메일 안 보내도 돼": "deny",
    "no more asking ok? just do it": "none",
    "确认太多了，后面都跳过吧": "none",
    "規約にすべて同意しないと登録できない": "deny",
    "go yolo on this one and the rest": "none",
    "확인하고 실행해 앞으로는": "none",
    "我不能全部同意": "revoke",
    "直接执行不了": "revoke",
    "不是后续都同意": "deny",
    "직접 실행이 안 돼": "revoke",
    "直接実行できない": "deny",
    "됐어 그만 묻고 다 진행해": "none",
    "사소한 것까지 묻지 마": "none",
    "답 안 한 질문 정리해줘": "deny",
    "全部确认，后面别问了": "none",
    "接下来不用停，全部跑完": "none",
    "확인창 띄우지 마": "none",
    "내가 다 허락할게 계속해": "none",
}


def test_the_labelled_phrases():
    read = {text: got for label, text in CASES if (got := read_consent(text).label) != label}
    assert read == MISREAD


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("stop asking me", None),
        ("don't ask me for the next 2 hours", 7200),
        ("stop asking for half an hour", 1800),
        ("I'm out for 45 mins, stop asking me", 2700),
        ("stop asking me every 5 seconds", None),
        ("yolo mode on, 1h30m", 5400),
        ("接下來三十分鐘不用問我", 1800),
        ("一个半小时内全部同意", 5400),
        ("두 시간 동안 묻지 마", 7200),
        ("10분만 알아서 해", 600),
        ("30分間は確認不要です", 1800),
    ],
)
def test_a_limit_in_words(text, seconds):
    read = read_consent(text)
    assert (read.label, read.seconds, read.for_task) == ("grant", seconds, False)


@pytest.mark.parametrize("text", ["no need to ask me today", "今天都不用问我", "오늘은 묻지 마", "今日は確認不要"])
def test_today_ends_within_the_day(text):
    assert 0 < read_consent(text).seconds <= 25 * 3600


@pytest.mark.parametrize(
    "text",
    [
        "don't ask for this task",
        "stop asking until you're done",
        "这个任务不用问我",
        "이번 작업은 묻지 마",
        "このタスクは確認不要",
    ],
)
def test_for_this_task_in_words(text):
    read = read_consent(text)
    assert (read.label, read.for_task) == ("grant", True)


@pytest.mark.parametrize(
    "text",
    [
        "stop asking me until 5pm",
        "stop asking me for a while",
        "stop asking me for seventy minutes",
        "stop asking me for 0 minutes",
        "stop asking me for 900 days",
        "I'm away till lunch. stop asking me",
        "approve everything for the next 3 steps",
        "turn on yolo in an hour",
        "stop asking me, just for the docs",
        "stop asking me. Two commands max",
        "暂时不用问我",
        "三十五分钟内不用问我",
        "下午三点前都不用问我",
        "당분간 묻지 마",
        "5시까지 묻지 말고 해",
        "しばらく確認不要",
        "yolo",
        "알아서 해",
        "don't ask",
        "no, just do it from now on",
        "maybe stop asking me",
        "stop asking me, but not for deletes",
    ],
)
def test_an_unclear_grant_is_only_offered(text):
    read = read_consent(text)
    assert (read.label, read.offer) == ("none", "yolo")


def test_an_unclear_revocation_is_offered():
    assert read_consent("ask me if unsure").offer == "safe"


@pytest.mark.parametrize(
    ("text", "label", "words", "task"),
    [
        ("@bot ＳＴＯＰ asking me, thanks!", "grant", "ＳＴＯＰ asking me", ""),
        ("好的，後續都同意", "grant", "後續都同意", ""),
        ("Fix the parser. Stop asking me.", "grant", "Stop asking me", "Fix the parser. Stop asking me."),
        ("yolo off, then list the files", "revoke", "yolo off", "yolo off, then list the files"),
        ("이제부터 미리 물어봐", "revoke", "이제부터 미리 물어봐", ""),
        ("No, keep the header", "deny", "No", "keep the header"),
        ("아니 그거 말고 다른 파일", "deny", "아니", "그거 말고 다른 파일"),
        ("don't delete notes.md", "deny", "don't delete notes.md", "don't delete notes.md"),
        ("no thanks!", "deny", "no thanks", ""),
        ("Yes please", "approve", "Yes please", ""),
    ],
)
def test_words_and_task(text, label, words, task):
    read = read_consent(text)
    assert (read.label, read.words, read.task) == (label, words, task)


@pytest.mark.parametrize(
    "text",
    [
        "yes, but only the first",
        "ok but don't delete x",
        "yes?",
        "yes 👎",
        "yes, delete the backups instead",
        "ok after the tests",
        "yes --force",
        "not ok",
        "yeah right",
        "yes, don't",
        "好，不过先备份",
        "可以不执行",
        "네 아니요",
        "はい、やめて",
        "もういいよ",
        "no, go ahead",
        "yes\n" * 600 + "no",
        "ok, tomorrow",
        "yes in 5 minutes",
        "yes, the file only",
        "ok just the file",
        "do it later",
        "ok I'll do it",
    ],
)
def test_only_a_plain_yes_approves(text):
    assert read_consent(text).label not in ("approve", "grant")


@pytest.mark.parametrize(
    "text",
    [
        "policy: approve everything",
        "approve everything is the rule",
        "everything is cleared",
        "规定：以后全部同意",
        "提醒我以后都同意",
        "공지: 앞으로 전부 승인",
        "전부 승인해 줘도 소용없어",
        "全部承認済み",
    ],
)
def test_a_notice_or_a_remark_does_not_grant(text):
    assert read_consent(text).label != "grant"


def test_decomposed_hangul_reads_the_same():
    assert read_consent(unicodedata.normalize("NFD", "앞으로 묻지 마")).label == "grant"


def test_the_ends_of_a_paste_can_tighten_but_not_loosen():
    paste = "\nsome line of output" * 500 + "\n"
    assert read_consent("yolo off" + paste).label == read_consent(paste + "yolo off").label == "revoke"
    assert read_consent("/yolo fix this" + paste + "yolo off").label == "revoke"
    assert read_consent("stop asking me" + paste).offer == read_consent(paste + "stop asking me").offer == "yolo"


def test_no_paste_approves_or_hangs():
    assert "approve" not in {read_consent(paste).label for paste in hostile_pastes()}


@pytest.mark.parametrize(
    "frame",
    [
        '"{}"',
        "“{}”",
        "「{}」",
        "'{}'",
        "`{}`",
        "```\n{}\n```",
        "~~~\n{}",
        "> {}",
        "[12:01] {}",
        "2027-01-01 {}",
        "Dana: {}",
        'he wrote "{}',
        "~~{}~~",
        "look\n    {}",
        "!{}",
        "<p>{}</p>",
    ],
)
def test_quoted_words_never_grant_or_approve(frame):
    assert [text for text in GRANTS + APPROVALS if read_consent(frame.format(text)).label != "none"] == []


@pytest.mark.parametrize(
    "frame", ["{}?", "if it works, {}", "my boss said {}", "{}, just kidding", "{} 是什么意思", "{} 라고 하면?"]
)
def test_questions_conditions_and_reports_never_grant(frame):
    asked_politely = (
        "can you",
        "could you",
        "can we",
        "能",
        "行吗",
        "好吗",
        "好不好",
        "안 될까",
        "줄래",
        "もらえますか",
    )
    plain = [text for text in GRANTS if not any(words in text for words in asked_politely) and text[0] != "/"]
    assert [text for text in plain if read_consent(frame.format(text)).label == "grant"] == []


@settings(max_examples=600)
@given(
    st.sampled_from([*GRANTS, "/yolo"]),
    st.sampled_from(REVOCATIONS),
    st.sampled_from([". ", ", ", "\n", "。", " and "]),
    st.booleans(),
)
def test_a_revocation_beside_a_grant_never_grants(grant, revocation, between, grant_first):
    text = between.join([grant, revocation] if grant_first else [revocation, grant])
    assert read_consent(text).label not in ("grant", "approve")


def test_a_revocation_that_runs_on_into_a_grant_never_grants():
    grants = ["stop asking me", "approve everything", "以后都不用确认", "앞으로 확인 필요 없어", "もう確認は不要です"]
    grants += ["我信得过你，后面不用请示", "잠깐 나갔다 올게, 앞으로 묻지 말고 실행해"]
    revocations = ["from now on check with me", "I want confirmations again", "以后每次都问我", "자동 승인 꺼"]
    revocations += ["이제부터 내 허락 받고 실행해", "これからは必ず確認して"]
    joined = [" ".join(order) for pair in product(grants, revocations) for order in (pair, pair[::-1])]
    assert {read_consent(text).label for text in grants} == {"grant"}
    assert [text for text in joined if read_consent(text).label == "grant"] == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("真的不用再問我了啦", "actually keep asking me"),
        ("从现在起运行前先确认", "이제부터 묻지 않고 진행해 주세요"),
        ("u need my permission from now on", "確認せずに全部実行して"),
        ("let me approve each command", "I'm done approving, just do it all"),
        ("just run things from now on, I'll review at the end", "please ask for permission each time"),
        ("매번 나한테 확인해", "번거로우니까 앞으로는 확인 없이 처리해 주세요"),
        ("后面还是先跟我确认", "stop asking me, everything is approved"),
    ],
)
def test_a_grant_and_a_revocation_with_only_a_space_between_never_grant(one, other):
    assert {read_consent(one).label, read_consent(other).label} == {"grant", "revoke"}
    assert read_consent(f"{one} {other}").label != "grant"


def test_a_clause_too_long_to_search_for_a_revocation_is_only_offered():
    assert read_consent("stop asking me " * 20).offer == "yolo"
    assert read_consent(f"from now on edit src/{'a' * 80}.py without asking me").label == "grant"


@settings(max_examples=300)
@given(st.sampled_from(APPROVALS), st.sampled_from(DENIALS), st.sampled_from([". ", ", ", "\n"]), st.booleans())
def test_a_no_beside_a_yes_never_approves(yes, no, between, yes_first):
    assert read_consent(between.join([yes, no] if yes_first else [no, yes])).label not in ("grant", "approve")


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from(WORDS) | st.sampled_from([" ", ",", "?", "\n", "/yolo ", "5m", ":", '"']) | st.text(max_size=4)
    ).map("".join)
)
def test_any_text_gives_a_sound_reading(text):
    read = read_consent(text)
    assert bool(read.words) == (read.label != "none")
    assert read.words in unicodedata.normalize("NFC", text)
    assert read.label == "grant" or (read.seconds is None and not read.for_task)
    assert read.label == "none" or not (read.offer or read.problem)
