"""Instants in time zones. Unlike datetime, they reach year 0, where a bare time of day lies."""

from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple
from zoneinfo import ZoneInfo

MILLISECOND = 10**6
SECOND = 10**9
DAY = 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1)
_CYCLE_DAYS = 146_097  # The calendar repeats every 400 years.
_ZONED_SECONDS = 250_000_000_000, -62_000_000_000  # Inside what datetime can hold.


class BadDate(ValueError):
    """Makes a date function warn and give NULL."""


def days_from_civil(year: int, month: int, day: int) -> int:
    """Days since 1970. A month or day past its range runs on into the next."""
    year, month = divmod(year * 12 + month - 1, 12)
    cycles, year = divmod(year - 1, 400)
    return (
        date(year + 1, month + 1, 1).toordinal()
        - _EPOCH.toordinal()
        + cycles * _CYCLE_DAYS
        + day
        - 1
    )


def month_length(year: int, month: int) -> int:
    return days_from_civil(year, month + 1, 1) - days_from_civil(year, month, 1)


class Moment(NamedTuple):
    ns: int
    zone: tzinfo = UTC

    @classmethod
    def from_wall(cls, wall_ns: int, zone: tzinfo) -> "Moment":
        guess = cls(wall_ns - cls(wall_ns, zone).offset_s * SECOND, zone)
        return cls(wall_ns - guess.offset_s * SECOND, zone)

    @property
    def zoned(self) -> datetime:
        seconds = max(min(self.ns // SECOND, _ZONED_SECONDS[0]), _ZONED_SECONDS[1])
        return (_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=UTC).astimezone(self.zone)

    @property
    def offset_s(self) -> int:
        offset = None if self.zone is UTC else self.zoned.utcoffset()
        return int(offset.total_seconds()) if offset else 0

    @property
    def wall_ns(self) -> int:
        """The clock's reading, counted from 1970."""
        return self.ns + self.offset_s * SECOND

    def parts(self) -> dict[str, int]:
        offset_s = self.offset_s
        days, time_ns = divmod(self.ns + offset_s * SECOND, DAY)
        cycles, ordinal = divmod(days + _EPOCH.toordinal() - 1, _CYCLE_DAYS)
        day = date.fromordinal(ordinal + 1)
        seconds, nanosecond = divmod(time_ns, SECOND)
        iso_year, iso_week, iso_dow = day.isocalendar()
        return {
            "year": day.year + cycles * 400,
            "month": day.month,
            "day": day.day,
            "hour": seconds // 3600,
            "minute": seconds // 60 % 60,
            "second": seconds % 60,
            "nanosecond": nanosecond,
            "day_of_year": ordinal + 2 - date(day.year, 1, 1).toordinal(),
            "day_of_week": iso_dow % 7,
            "iso_year": iso_year + cycles * 400,
            "iso_week": iso_week,
            "iso_dow": iso_dow,
            "timezone": offset_s,
        }


@lru_cache(maxsize=64)
def zone_named(name: str) -> tzinfo:
    """A zone from the tzdata package, because the host's files differ from host to host."""
    if name in ("", "UTC", "Local"):
        return UTC
    if name in _zone_names():
        with files("tzdata").joinpath("zoneinfo", *name.split("/")).open("rb") as source:
            return ZoneInfo.from_file(source, name)
    raise BadDate(f"{name!r:.60} is not an IANA time zone")


@lru_cache
def _zone_names() -> frozenset[str]:
    return frozenset(files("tzdata").joinpath("zones").read_text("utf-8").split())
