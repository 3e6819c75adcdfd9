from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from yologate.features.schedules.phrase_parser import read_timing
from yologate.features.schedules.timing import from_text, to_text
from yologate.protocol.errors import YologateError

# A Wednesday.
NOW = datetime(2027, 1, 6, 10, 20, tzinfo=ZoneInfo("Asia/Seoul"))


def runs(words, now=NOW, count=3, form="%m-%d %H:%M"):
    timing, moment, found = from_text(to_text(read_timing(words, now))), now.timestamp(), []
    while len(found) < count and (moment := timing.after(moment, now.tzinfo)):
        found.append(datetime.fromtimestamp(moment, now.tzinfo).strftime(form))
    return ", ".join(found)


MEANINGS = {
    "01-08 17:00, 01-15 17:00, 01-22 17:00": "every Friday at 5pm|Fridays at 17:00|"
    "each fri, 5 P.M.|weekly on Friday at 17|"
    "every friday afternoon at 5|0 17 * * FRI|"
    "\ufeff0  17 * * 5\r\n|매주 금요일 오후 5시|금요일마다 17시에|每周五下午五点|"
    "每个星期五 17：00|every Friday at 5 o'clock in the evening",
    "01-08 09:00, 01-15 09:00, 01-22 09:00": "every Friday|every Friday morning|매주 금요일|每周五",
    "01-07 08:30, 01-08 08:30, 01-11 08:30": "weekdays at 8:30|Monday to Friday at 8.30am|mon-fri 08:30|"
    "every business day at 8:30|평일 오전 8시 반|"
    "월요일부터 금요일까지 8시 30분|工作日早上八点半|周一到周五8点30分",
    "01-06 18:30, 01-07 09:00, 01-07 18:30": "daily at 9am and 6:30pm|"
    "매일 오전 9시와 오후 6시 30분|每天上午9点和下午6点半",
    "01-07 00:00, 01-08 00:00, 01-09 00:00": "@daily|every day at midnight|every day at 12am|매일 밤 12시",
    "01-06 12:00, 01-07 12:00, 01-08 12:00": "every day at noon|daily 12pm|每天中午12点|매일 정오",
    "01-06 10:30, 01-06 10:45, 01-06 11:00": "every 15 minutes|every 15m|15분마다|每十五分钟|*/15 * * * *",
    "01-06 11:00, 01-06 12:00, 01-06 13:00": "hourly|every hour|once an hour|매시간|每小时",
    "01-06 11:50, 01-06 13:20, 01-06 14:50": "every 90 minutes",
    "01-08 09:00, 01-22 09:00, 02-05 09:00": "every other Friday|every second Friday|"
    "every 2 weeks on Friday at 9|격주 금요일|每两周的周五",
    "01-07 07:00, 01-10 07:00, 01-13 07:00": "every 3 days at 7am|every third day at 7am|3일마다 아침 7시",
    "01-15 09:00, 02-01 09:00, 02-15 09:00": "monthly on the 1st and 15th|the first and 15th of every month|"
    "매월 1일과 15일|每月1号和15号",
    "01-31 18:00, 02-28 18:00, 03-31 18:00": "on the last day of the month at 6pm|"
    "매월 말일 오후 6시|每月最后一天下午6点",
    "02-01 09:00, 03-01 09:00, 04-05 09:00": "first Monday of every month|매월 첫째 주 월요일|每月第一个周一",
    "01-29 09:00, 02-26 09:00, 03-26 09:00": "the last Friday of each month",
    "03-01 09:00, 03-01 09:00, 03-01 09:00": "every year on March 1|every 1 March|매년 3월 1일|每年3月1日",
    "01-06 10:50": "in 30 minutes|in half an hour|30분 후에|半小时后|at 10:50|today at 10:50",
    "01-07 20:00": "tomorrow at 8pm|tomorrow evening at 8|2027-01-07 20:00|2027-01-07T20:00|내일 저녁 8시|明天晚上8点|"
    "on Thursday at 8pm|Jan 7 at 8pm|in 1 day at 20:00",
}


@pytest.mark.parametrize("expected", MEANINGS)
def test_words_are_read_as_they_are_meant(expected):
    assert {words: runs(words) for words in MEANINGS[expected].split("|")} == dict.fromkeys(
        MEANINGS[expected].split("|"), expected
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("every Friday except holidays", "except holiday"),
        ("every day at 5", "morning or afternoon"),
        ("every day at 25:00", "hour"),
        ("61 * * * *", "minute"),
        ("* * * * * *", "five fields"),
        ("yesterday", "yesterday"),
        ("2020-01-01 09:00", "has passed"),
        ("every 0 minutes", "cannot be read"),
        ("every week", "cannot be read"),
        ("every Friday the 13th", "cannot be read"),
        ("", "cannot be read"),
        ("daily " * 100, "cannot be read"),
    ],
)
def test_what_is_unclear_is_an_error(words, cause):
    with pytest.raises(YologateError, match=cause):
        read_timing(words, NOW)


@pytest.mark.parametrize("words", ["daily at 02:30", "30 2 * * *"])
def test_a_time_that_the_clocks_skip_or_repeat_runs_once(words):
    berlin = ZoneInfo("Europe/Berlin")
    spring = runs(words, datetime(2027, 3, 27, 12, tzinfo=berlin), form="%d %H:%M%z")
    assert spring == "28 03:00+0200, 29 02:30+0200, 30 02:30+0200"
    autumn = runs(words, datetime(2027, 10, 30, 12, tzinfo=berlin), form="%d %H:%M%z")
    assert autumn == "31 02:30+0200, 01 02:30+0100, 02 02:30+0100"
    in_the_second_hour = datetime(2027, 10, 31, 2, 10, fold=1, tzinfo=berlin)
    assert runs(words, in_the_second_hour, 1, "%d %H:%M") == "01 02:30"


def test_days_keep_the_time_of_day_and_hours_keep_their_length():
    eve = datetime(2027, 3, 13, 12, tzinfo=ZoneInfo("America/New_York"))
    assert runs("every 2 days at 1pm", eve) == "03-13 13:00, 03-15 13:00, 03-17 13:00"
    assert runs("in 24 hours", eve) == "03-14 13:00"
    assert runs("in 1 day", eve) == "03-14 12:00"


PIECES = (
    "every in at 0 1 2 31 999999999999 9:30 am pm fri to day week month year 5th last march 매주 3시 每 十 点 * @daily"
)


@given(st.text(max_size=40) | st.lists(st.sampled_from(PIECES.split()), max_size=6).map(" ".join))
def test_any_text_gives_a_time_to_come_or_an_error(words):
    try:
        timing = read_timing(words, NOW)
    except YologateError:
        return
    assert timing.after(NOW.timestamp(), NOW.tzinfo) > NOW.timestamp()
