"""`/yolo` and `/safe`, with their arguments."""

import re

from yologate.policy.consent.durations import durations
from yologate.policy.consent.result import Consent
from yologate.policy.consent.spelling import fold
from yologate.text.translation import tr

# Room for the command and its argument. The rest of the message is the task.
_HEAD = 120

_COMMAND = re.compile(r"/(yolo|safe)(?:@\w+)?(?:[.。!,:;]+(?![!-~])|(?![!-~])|,)\s*")
_ENDS = r"(?:[.。!,:;]+(?![!-~])|(?=\s|$))"
# "/yolo on the parser" starts a task.
_ON = re.compile(r"(?:mode )?(?:on(?! the| this| my)|켜|켜기|开|开启|オン)" + _ENDS)
_OFF = re.compile(r"(?:mode )?(?:off|of$|false$)" + _ENDS)
_TASK = re.compile(r"(?:(?:for )?(?:this )?(?:task|turn)(?: only)?|本次任务|任务|이번 작업만?|このタスクだけ)" + _ENDS)
_NUMBER = re.compile(r"[-+−.]?\d")


def bad_limit() -> Consent:
    return Consent(
        problem=tr("Give /yolo a time between a second and a year, as in /yolo 30m or /yolo 2h, or say /yolo task.")
    )


def read_slash(text: str) -> Consent | None:
    """The command that `text` starts with, if any. Its task has not been read yet."""
    head = fold(text[:_HEAD])
    if not (command := _COMMAND.match(head)):
        return None
    at = command.end()

    def split(end: int) -> tuple[str, str]:
        return text[:end].strip(), text[end:].lstrip(",，、。:：;；").strip()

    if command[1] == "safe":
        # "/safe off" loosens, and only /yolo does that.
        return Consent(offer="yolo") if _OFF.fullmatch(head, at) else Consent("revoke", "", *split(_past_on(head, at)))
    if off := _OFF.match(head, at):
        return Consent("revoke", "", *split(off.end()))
    at = _past_on(head, at)
    if task := _TASK.match(head, at):
        return Consent("grant", "", *split(task.end()), for_task=True)
    if at < len(head):
        reader = durations()
        starts = (at, _past(reader.before, head, at))
        if limit := next((found for found in reader.find(head) if at <= found.start <= starts[1]), None):
            end = _past(reader.after, head, limit.end)
            has_stray_number = re.match(r"[0-9]|\s*[0-9]+\s*$", head[end:])
            if reader.role(head, limit) != "lasting" or not limit.is_sensible or has_stray_number:
                return bad_limit()
            return Consent("grant", "", *split(end), seconds=limit.seconds)
        if _NUMBER.match(head, starts[1]):
            return bad_limit()
    return Consent("grant", "", *split(at))


def _past(pattern: re.Pattern[str], head: str, at: int) -> int:
    found = pattern.match(head, at)
    return found.end() if found else at


def _past_on(head: str, at: int) -> int:
    return len(head) - len(head[_past(_ON, head, at) :].lstrip())
