"""How long remains until a request expires or yolo ends."""

import math
import time

from yologate.text.translation import tr


def minutes_left(until: float) -> str:
    """As in "29 min" or "1 h 5 min", rounded up."""
    hours, minutes = divmod(max(1, math.ceil((until - time.time()) / 60)), 60)
    if not hours:
        return tr("{minutes} min", minutes=minutes)
    return tr("{hours} h {minutes} min", hours=hours, minutes=minutes) if minutes else tr("{hours} h", hours=hours)


def countdown(until: float) -> str:
    """As in "9:58", once less than an hour remains."""
    minutes, seconds = divmod(max(0, math.ceil(until - time.time())), 60)
    return f"{minutes}:{seconds:02}" if minutes < 60 else minutes_left(until)
