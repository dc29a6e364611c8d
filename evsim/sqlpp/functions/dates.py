"""Dates and durations. The server's zone is UTC, and its clock is the simulation's."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial

from evsim.sqlpp.functions.date_formats import WEEKDAYS, layout_of, read, write
from evsim.sqlpp.functions.moments import (
    DAY,
    MILLISECOND,
    SECOND,
    BadDate,
    Moment,
    days_from_civil,
    month_length,
    zone_named,
)
from evsim.sqlpp.functions.registry import Implementation, function
from evsim.sqlpp.run import Run, check_elements, unsupported
from evsim.sqlpp.values import INT64, Value, double, number

_MONTHS = {"millennium": 12_000, "century": 1200, "decade": 120, "year": 12, "quarter": 3}
_MONTHS |= {"month": 1, "calendar_month": 1}
_DAYS = {"week": 7, "day": 1}
_TIMES = {
    "hour": 3600 * SECOND,
    "minute": 60 * SECOND,
    "second": SECOND,
    "millisecond": MILLISECOND,
}
_UNITS = {"ns": 1, "us": 1000, "\u00b5s": 1000, "\u03bcs": 1000, "ms": MILLISECOND, "s": SECOND}
_UNITS |= {"m": 60 * SECOND, "h": 3600 * SECOND}
_STEPS_PER_DATE = 10


def dated(
    names: str, kinds: str = "", *, clock: bool = False
) -> Callable[[Implementation], Implementation]:
    """Declare a function that answers a bad date with a warning and NULL."""

    def declare(implementation: Implementation) -> Implementation:
        @function(names, kinds, run=True)
        def guarded(run: Run, *arguments: Value) -> Value:
            run.spend(_STEPS_PER_DATE + sum(len(a) for a in arguments if type(a) is str))
            try:
                if clock:
                    return implementation(Moment(run.catalogue.cluster.clock.now_ns), *arguments)
                result = implementation(*arguments)
            except BadDate as problem:
                run.warn(f"{problem}, which gave NULL.")
                return None
            run.spend(_STEPS_PER_DATE * len(result) if type(result) is list else 0)
            return result

        return implementation

    return declare


def _at(millis: float, zone: str = "") -> Moment:
    if not abs(millis) < 1e17:
        raise BadDate("The time is out of range")
    whole_ms = math.floor(millis)
    return Moment(
        whole_ms * MILLISECOND + round((millis - whole_ms) * 1000) * 1000, zone_named(zone)
    )


def _millis(moment: Moment) -> float:
    return number(moment.ns // 1000 / 1000)


def _bad_part(part: str) -> BadDate:
    return BadDate(f"{part!r:.60} is not a date part here")


def _toward_zero(dividend: int, divisor: int) -> int:
    return abs(dividend) // divisor * (-1 if dividend < 0 else 1)


def _show(moment: Moment, format_text: str = "") -> str:
    return write(moment, layout_of(format_text))


def _show_in(moment: Moment, zone: str, format_text: str = "") -> str:
    return _show(Moment(moment.ns, zone_named(zone)), format_text)


def _part(moment: Moment, part: str) -> int:
    parts = moment.parts()
    year, offset_s = parts["year"], parts["timezone"]
    parts |= {
        "millennium": year // 1000 + 1,
        "century": year // 100 + 1,
        "decade": year // 10,
        "quarter": (parts["month"] + 2) // 3,
        "calendar_month": parts["month"],
        "week": (parts["day_of_year"] + 6) // 7,
        "millisecond": parts.pop("nanosecond") // MILLISECOND,
        "doy": parts["day_of_year"],
        "dow": parts["day_of_week"],
        "timezone_hour": _toward_zero(offset_s, 3600),
        "timezone_minute": _toward_zero(offset_s - _toward_zero(offset_s, 3600) * 3600, 60),
    }
    if part.lower() not in parts:
        raise _bad_part(part)
    return parts[part.lower()]


def _add(moment: Moment, count: int, part: str) -> Moment:
    part = part.lower()
    if part in _TIMES:
        return Moment(moment.ns + count * _TIMES[part], moment.zone)
    if part in _DAYS:
        return Moment.from_wall(moment.wall_ns + count * _DAYS[part] * DAY, moment.zone)
    if part not in _MONTHS:
        raise _bad_part(part)
    year, month, day = map(moment.parts().__getitem__, ("year", "month", "day"))
    new_month = month + count * _MONTHS[part]
    if part == "calendar_month":
        last_day = month_length(year, new_month)
        day = last_day if day == month_length(year, month) else min(day, last_day)
    return Moment.from_wall(
        days_from_civil(year, new_month, day) * DAY + moment.wall_ns % DAY, moment.zone
    )


def _difference(a: Moment, b: Moment, part: str) -> int:
    part = part.lower()
    if part in _TIMES:
        return a.wall_ns // _TIMES[part] - b.wall_ns // _TIMES[part]
    if part in _DAYS:
        return _toward_zero(a.wall_ns // DAY - b.wall_ns // DAY, _DAYS[part])
    if part not in _MONTHS:
        raise _bad_part(part)
    later, earlier = (p["year"] * 12 + p["month"] - 1 for p in (a.parts(), b.parts()))
    unit = min(_MONTHS[part], 12)
    return _toward_zero(later // unit - earlier // unit, _MONTHS[part] // unit)


def _truncate(moment: Moment, part: str) -> Moment:
    part, parts, wall_ns = part.lower(), moment.parts(), moment.wall_ns
    if part in _TIMES:
        return Moment(moment.ns - wall_ns % _TIMES[part], moment.zone)
    back = {"day": 0, "week": parts["day_of_week"], "iso_week": parts["iso_dow"] - 1}
    if part in back:
        return Moment.from_wall((wall_ns // DAY - back[part]) * DAY, moment.zone)
    if part not in _MONTHS:
        raise _bad_part(part)
    months = parts["year"] * 12 + parts["month"] - 1
    return Moment.from_wall(
        days_from_civil(0, months - months % _MONTHS[part] + 1, 1) * DAY, moment.zone
    )


def _range(start: Moment, end: Moment, part: str, step: int = 1) -> list[Moment]:
    stride_ns = _add(start, step, part).ns - start.ns
    if not stride_ns:
        return [start] if start.ns != end.ns else []
    check_elements((end.ns - start.ns) // stride_ns * 10)
    moments: list[Moment] = []
    moment = start
    while moment.ns < end.ns if step > 0 else moment.ns > end.ns:
        moments.append(moment)
        by_calendar = part.lower() == "calendar_month"
        moment = _add(start, step * len(moments), part) if by_calendar else _add(moment, step, part)
    return moments


def _keeping_shape(change: Callable[..., Moment], text: str, *arguments: Value) -> str:
    moment, layout = read(text)
    return write(change(moment, *arguments), layout)


def _strings(apply: Callable[..., Value], a: str, b: str, part: str) -> Value:
    return apply(read(a)[0], read(b)[0], part)


def _numbers(apply: Callable[..., Value], a: float, b: float, part: str) -> Value:
    return apply(_at(a), _at(b), part)


def _distance(a: Moment, b: Moment, part: str) -> int:
    return abs(_difference(a, b, part))


# A statement takes no simulated time, so the CLOCK_ functions agree with their NOW_ twins.
dated("NOW_MILLIS CLOCK_MILLIS", clock=True)(lambda now: now.ns // MILLISECOND)
dated("NOW_STR NOW_LOCAL NOW_UTC CLOCK_STR CLOCK_LOCAL CLOCK_UTC", "string?", clock=True)(_show)
dated("NOW_TZ CLOCK_TZ NOW_ZONE_NAME CLOCK_ZONE_NAME", "string string?", clock=True)(_show_in)

dated("STR_TO_MILLIS MILLIS", "string string?")(lambda *given: _millis(read(*given)[0]))
dated("MILLIS_TO_STR MILLIS_TO_LOCAL MILLIS_TO_UTC", "number string?")(
    lambda millis, *rest: _show(_at(millis), *rest)
)
dated("MILLIS_TO_TZ MILLIS_TO_ZONE_NAME", "number string string?")(
    lambda millis, *rest: _show_in(_at(millis), *rest)
)
dated("WEEKDAY_STR", "string")(lambda text: WEEKDAYS[_part(read(text)[0], "dow")])
dated("WEEKDAY_MILLIS", "number string?")(lambda *given: WEEKDAYS[_part(_at(*given), "dow")])
dated("DATE_PART_STR", "string string")(lambda text, part: _part(read(text)[0], part))
dated("DATE_PART_MILLIS", "number string string?")(
    lambda millis, part, zone="": _part(_at(millis, zone), part)
)
dated("DATE_ADD_STR", "string whole string")(partial(_keeping_shape, _add))
dated("DATE_ADD_MILLIS", "number whole string")(
    lambda millis, count, part: _millis(_checked(_add(_at(millis), count, part)))
)
dated("DATE_TRUNC_MILLIS", "number string")(
    lambda millis, part: _millis(_truncate(_at(millis), part))
)
dated("DATE_DIFF_STR", "string string string")(partial(_strings, _difference))
dated("DATE_DIFF_MILLIS", "number number string")(partial(_numbers, _difference))
dated("DATE_DIFF_ABS_STR", "string string string")(partial(_strings, _distance))
dated("DATE_DIFF_ABS_MILLIS", "number number string")(partial(_numbers, _distance))


def _checked(moment: Moment) -> Moment:
    _at(moment.ns // MILLISECOND)
    return moment


@dated("DATE_TRUNC_STR", "string string string?")
def truncate_text(text: str, part: str, format_text: str = "") -> str:
    moment, layout = read(text, format_text)
    return write(_truncate(moment, part), layout)


@dated("STR_TO_TZ STR_TO_ZONE_NAME", "string string string? string?")
def text_in_zone(text: str, zone: str, given: str = "", wanted: str = "") -> str:
    moment, layout = read(text, given)
    return write(Moment(moment.ns, zone_named(zone)), layout_of(wanted) if wanted else layout)


@dated("STR_TO_UTC", "string string? string?")
def text_in_utc(text: str, *formats: str) -> str:
    return text_in_zone(text, "UTC", *formats)


@dated("DATE_FORMAT_STR", "string string string?")
def reformat(text: str, *formats: str) -> str:
    return _show(read(text, *formats[:-1])[0], formats[-1])


@dated("DATE_RANGE_STR", "string string string whole?")
def text_range(start: str, end: str, part: str, step: int = 1) -> list[str]:
    first, layout = read(start)
    return [write(moment, layout) for moment in _range(first, read(end)[0], part, step)]


@dated("DATE_RANGE_MILLIS", "number number string whole?")
def millis_range(start: float, end: float, part: str, step: int = 1) -> list[float]:
    return list(map(_millis, _range(_at(start), _at(end), part, step)))


@dated("DURATION_TO_STR", "number string?")
def duration_text(duration: float, style: str = "default") -> str:
    if not abs(double(duration)) < INT64:
        raise BadDate("The duration is out of range")
    ns, sign = abs(int(duration)), "-" if duration <= -1 else ""
    if style in ("seconds", "compatible"):
        return f"{sign}{ns // SECOND}.{ns % SECOND:09}" + ("s" if style == "compatible" else "")
    if style not in ("default", "legacy"):
        raise unsupported(f"The duration style {style!r:.60}")
    unit = next((u for u in ("s", "ms", "\u00b5s", "ns") if ns >= _UNITS[u]), "s")
    minutes, ns = divmod(ns, 60 * SECOND)
    hours = f"{minutes // 60}h" if minutes >= 60 else ""
    whole_units, fraction = divmod(ns * SECOND // _UNITS[unit], SECOND)
    last = f"{whole_units}.{fraction:09}".rstrip("0").rstrip(".") + unit
    return sign + hours + (f"{minutes % 60}m" if minutes else "") + last


@dated("STR_TO_DURATION", "string")
def duration_of(text: str) -> int:
    if clock := re.fullmatch(r"([+-]?)(?:(\d++):(\d++):)?([\d.]++)", text):
        text = "{}{}h{}m{}s".format(*clock.groups("0"))
    piece = rf"(\d{{1,19}}+(?:\.\d{{0,19}}+)?+|\.\d{{1,19}}+)({'|'.join(_UNITS)})"
    if len(text) > 200 or not re.fullmatch(rf"[+-]?(?:0|(?:{piece})++)", text, re.ASCII):
        raise BadDate(f"{text!r:.60} is not a duration such as 1h2m3.5s")
    ns = sum(int(Fraction(count) * _UNITS[unit]) for count, unit in re.findall(piece, text))
    if ns >= INT64:
        raise BadDate("The duration is out of range")
    return -ns if text.startswith("-") else ns
