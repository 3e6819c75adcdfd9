"""When a schedule runs, as it is stored, and its next moment."""

import functools
import zoneinfo
from datetime import datetime, timedelta, tzinfo

import msgspec
from cronsim import CronSim
from msgspec import Struct

from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


class Cron(Struct, frozen=True, tag="cron"):
    lines: list[str]

    def after(self, moment: float, zone: tzinfo) -> float | None:
        start = datetime.fromtimestamp(moment, zone)
        # In an hour that comes twice, a time that is later by the clock can be past.
        firsts = (next((it for it in CronSim(line, start) if it.timestamp() > moment), None) for line in self.lines)
        return min((first.timestamp() for first in firsts if first), default=None)


class Interval(Struct, frozen=True, tag="interval"):
    """Real time, whatever the clocks say."""

    first: float
    seconds: int

    def after(self, moment: float, zone: tzinfo) -> float:
        return self.first + max(0, (moment - self.first) // self.seconds + 1) * self.seconds


class Days(Struct, frozen=True, tag="days"):
    """Each of these local times, and again every so many days at the same time of day."""

    firsts: list[datetime]
    days: int

    def after(self, moment: float, zone: tzinfo) -> float:
        now, step = datetime.fromtimestamp(moment, zone).replace(tzinfo=None), timedelta(self.days)
        near = (first + step * max(0, (now - first) // step + turn) for first in self.firsts for turn in range(3))
        return min(later for local in near if (later := local.replace(tzinfo=zone).timestamp()) > moment)


class Once(Struct, frozen=True, tag="once"):
    moments: list[float]

    def after(self, moment: float, zone: tzinfo) -> float | None:
        return min((it for it in self.moments if it > moment), default=None)


Timing = Cron | Interval | Days | Once


def to_text(timing: Timing) -> str:
    return msgspec.json.encode(timing).decode()


def from_text(text: str) -> Timing:
    timing: Timing = msgspec.json.decode(text, type=Timing)
    return timing


def local_zone() -> tzinfo:
    """Looked up afresh, since a laptop travels."""
    import tzlocal

    try:
        return tzlocal.reload_localzone()
    except (LookupError, ValueError) as error:
        raise YologateError(tr("This computer's time zone is not known: {cause}", cause=error)) from error


@functools.cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


def zone_named(name: str) -> tzinfo:
    if not name:
        return local_zone()
    if not (known := _zone_names().get(name.lower().replace(" ", "_"))):
        raise YologateError(tr("There is no time zone {name}. Write it as in Asia/Seoul.", name=name))
    return zoneinfo.ZoneInfo(known)
