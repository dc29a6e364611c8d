"""Reading and writing dates. Each of the four styles of format becomes one kind of layout."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from evsim import limits
from evsim.errors import QueryLimitError
from evsim.sqlpp.functions.moments import (
    DAY,
    SECOND,
    BadDate,
    Moment,
    days_from_civil,
    month_length,
    zone_named,
)
from evsim.sqlpp.run import unsupported

WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August"]
MONTHS += ["September", "October", "November", "December"]


class Element(NamedTuple):
    part: str
    width: int = 2  # Digits, or letters of a name, of which 0 is all.
    pad: str = "0"
    style: str = ""  # "upper" or "lower" for a name, or how a fraction or an offset is written.
    strict: bool = False  # In reading, whether padding and the case of AM must be as written.


Layout = tuple[Element | str, ...]
_SPACE = Element("space")  # It is written as a space, and matches any character.

_YEAR, _MONTH, _DAY = Element("year", 4), Element("month"), Element("day")
_HOUR, _HOUR12, _MINUTE, _SECOND = map(Element, ("hour", "hour12", "minute", "second"))
_CENTURY, _YY, _DAY_OF_YEAR = Element("century"), Element("yy"), Element("day_of_year", 3)
_MONTH_NAME, _MON = Element("month_name", 0), Element("month_name", 3)
_WEEKDAY, _DY = Element("weekday", 0), Element("weekday", 3)
_PM, _LOWER_PM = Element("meridiem", 0), Element("meridiem", 0, style="lower")
_FRACTION, _ZONE = Element("fraction", 3, style=".9"), Element("offset", style="Z07:00")
_DATE: Layout = (_YEAR, "-", _MONTH, "-", _DAY)
_TIME: Layout = (_HOUR, ":", _MINUTE, ":", _SECOND)
DEFAULT: Layout = (*_DATE, "T", *_TIME, _FRACTION, _ZONE)

_PERCENT: dict[str, Element | Layout] = {
    "Y": _YEAR,
    "C": _CENTURY,
    "y": _YY,
    "m": _MONTH,
    "d": _DAY,
    "j": _DAY_OF_YEAR,
    "H": _HOUR,
    "I": _HOUR12,
    "M": _MINUTE,
    "S": _SECOND,
    "p": _PM,
    "P": _LOWER_PM,
    "a": _DY,
    "A": _WEEKDAY,
    "b": _MON,
    "h": _MON,
    "B": _MONTH_NAME,
    "e": _DAY._replace(pad=" "),
    "k": _HOUR._replace(pad=" "),
    "l": _HOUR12._replace(pad=" "),
    "N": Element("fraction", 3),
    "s": Element("epoch", 1),
    "Z": Element("zone_name", 0),
    "z": Element("offset", style="-0700"),
    ":z": Element("offset", style="-07:00"),
    "f": Element("ordinal"),
    "T": _TIME,
    "R": _TIME[:3],
    "D": _DATE,
    "F": DEFAULT,
    "%": ("%",),
}
_TOKENS: dict[str, Element | str] = {
    "YYYY": _YEAR,
    "CC": _CENTURY,
    "YY": _YY,
    "MM": _MONTH,
    "DD": _DAY,
    "HH24": _HOUR,
    "HH12": _HOUR12,
    "hh": _HOUR,
    "HH": _HOUR12,
    "mm": _MINUTE,
    "MI": _MINUTE,
    "ss": _SECOND,
    "SS": _SECOND,
    "s": Element("fraction", 3),
    "TZD": _ZONE,
    "T": "T",
    " ": _SPACE,
    "pp": _LOWER_PM,
    "am": _LOWER_PM,
    "pm": _LOWER_PM,
    "PP": _PM,
    "AM": _PM,
    "PM": _PM,
    "Month": _MONTH_NAME,
    "Mon": _MON,
    "Day": _WEEKDAY,
    "Dy": _DY,
}
for _name, _element in (("MONTH", _MONTH_NAME), ("MON", _MON), ("DAY", _WEEKDAY), ("DY", _DY)):
    _TOKENS[_name] = _element._replace(style="upper")
_GO: dict[str, Element] = {
    "January": _MONTH_NAME,
    "Jan": _MON,
    "Monday": _WEEKDAY,
    "Mon": _DY,
    "MST": Element("zone_name", 0),
    "2006": _YEAR,
    "002": _DAY_OF_YEAR,
    "01": _MONTH,
    "02": _DAY,
    "03": _HOUR12,
    "04": _MINUTE,
    "05": _SECOND,
    "06": _YY,
    "15": _HOUR,
    "_2": _DAY._replace(pad=" "),
    "__2": _DAY_OF_YEAR._replace(pad=" "),
    "PM": _PM,
    "pm": _LOWER_PM,
}
for _name, _element in zip("12345", (_MONTH, _DAY, _HOUR12, _MINUTE, _SECOND), strict=True):
    _GO[_name] = _element._replace(pad="")
_GO_PIECE = r"[-Z]07(?::?00){0,2}|[.,](?:0+|9+)(?!\d)|_(?=2006)|" + "|".join(_GO)

_ISO = re.compile(
    r"""(?:(?P<year>\d{4})(?P<dash>[-/])(?P<month>\d\d)(?P=dash)(?P<day>\d\d)
       (?:(?P<t>[T ])(?=\d)|$))?
    (?:(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)(?P<fraction>[.,]\d+)?
       (?P<gap>\ ?)(?P<offset>Z|[+-]\d\d(?::?\d\d)?)?)?""",
    re.VERBOSE | re.ASCII,
)
_ZONE_TEXT = r"((?>[+-]\d\d(?::?\d\d){0,2}|Z(?!ulu)|[A-Za-z][\w/+-]*))"
_ABBREVIATIONS = {
    name: zone
    for zone in ("EST5EDT", "CST6CDT", "MST7MDT", "PST8PDT")
    for name in (zone[:3], zone[-3:])
}
_NO_OFFSET = timezone(timedelta(), "+0000")
_ORDINALS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}
_RANGES = {
    "month": (1, 12),
    "hour": (0, 23),
    "hour12": (1, 12),
    "minute": (0, 59),
    "second": (0, 59),
}


@lru_cache(maxsize=64)
def layout_of(text: str) -> Layout:
    if len(text) > limits.QUERY_DATE_FORMAT_CHARACTERS:
        limit = limits.QUERY_DATE_FORMAT_CHARACTERS
        raise QueryLimitError(f"A date format may have {limit} characters at most.", 5010)
    if "%" in text:
        return _percent_layout(text)
    pieces = re.findall("|".join(_TOKENS) + "|.", text, re.DOTALL)
    if text and all(piece in _TOKENS or not piece.isalnum() for piece in pieces):
        return tuple(_TOKENS.get(piece, piece) for piece in pieces)
    if re.match(r"\D|2006|0?[1-6](?!\d)", text):
        return _go_layout(text)
    example = _ISO.fullmatch(text)
    return _shape(example) if text and example else DEFAULT


def _percent_layout(text: str) -> Layout:
    layout: list[Element | str] = []
    for flags, width, letter, plain in re.findall(r"%([-_^0]*)(\d?)(:z|.)|(.)", text, re.DOTALL):
        if letter and letter not in _PERCENT:
            raise unsupported(f"%{letter} in a date format")
        meaning = _PERCENT[letter] if letter else (_SPACE if plain == " " else plain,)
        if not isinstance(meaning, Element):
            layout += meaning
            continue
        pad = "" if "-" in flags else " " if "_" in flags else "0" if "0" in flags else meaning.pad
        style = "upper" if "^" in flags and meaning.part != "offset" else meaning.style
        layout.append(Element(meaning.part, int(width or meaning.width), pad, style, True))
    return tuple(layout)


def _go_layout(text: str) -> Layout:
    layout: list[Element | str] = []
    for piece, plain in re.findall(f"({_GO_PIECE})|(.)", text, re.DOTALL):
        if piece in _GO:
            layout.append(_GO[piece]._replace(strict=piece != "15"))
        elif plain or piece == "_":
            layout.append(plain or piece)
        elif piece[0] in "-Z":
            layout.append(Element("offset", style=piece))
        else:
            layout.append(Element("fraction", len(piece) - 1, style=piece[:2]))
    return tuple(layout)


def _shape(iso: re.Match[str]) -> Layout:
    layout: Layout = ()
    if iso["year"]:
        layout += (_YEAR, iso["dash"], _MONTH, iso["dash"], _DAY, iso["t"] or "")
    if iso["hour"]:
        layout += (*_TIME, _FRACTION)
    if iso["offset"]:
        style = {3: "Z07", 5: "Z0700"}.get(len(iso["offset"]), "Z07:00")
        layout += (iso["gap"], Element("offset", style=style))
    return layout


def write(moment: Moment, layout: Layout = DEFAULT) -> str:
    parts = moment.parts()
    if not 0 <= parts["year"] <= 9999:
        raise BadDate("The year is outside 0 to 9999")
    parts["century"], parts["yy"] = divmod(parts["year"], 100)
    parts["hour12"], parts["epoch"] = (parts["hour"] - 1) % 12 + 1, moment.ns // SECOND
    return "".join(e if isinstance(e, str) else _write_element(e, parts, moment) for e in layout)


def _write_element(element: Element, parts: dict[str, int], moment: Moment) -> str:
    part, width, pad, style, _ = element
    if part in parts:
        return str(parts[part]).rjust(width, pad) if pad else str(parts[part])
    if part == "fraction":
        digits = f"{parts['nanosecond']:09}"[:width]
        digits = digits.rstrip("0") if style.endswith("9") else digits
        return digits and (style[0] if style[:1] in (".", ",") else "") + digits
    if part == "offset":
        return _write_offset(parts["timezone"], style)
    if part == "zone_name":
        if style == "upper" and isinstance(moment.zone, ZoneInfo):
            return moment.zone.key
        named = isinstance(moment.zone, ZoneInfo) or moment.zone is UTC
        return str(moment.zoned.tzname()) if named else _write_offset(parts["timezone"], "-0700")
    name = {
        "month_name": MONTHS[parts["month"] - 1],
        "weekday": WEEKDAYS[parts["day_of_week"]],
        "space": " ",
        "ordinal": _ORDINALS.get(parts["day"], "th"),
        "meridiem": "AM" if parts["hour"] < 12 else "PM",
    }[part][: width or None]
    return name.upper() if style == "upper" else name.lower() if style == "lower" else name


def _write_offset(offset_s: int, style: str) -> str:
    if not offset_s and style[0] == "Z":
        return "Z"
    minutes, seconds = divmod(abs(offset_s), 60)
    template = "{}{:02}" + style[3:].replace("00", "{:02}")
    return template.format("-" if offset_s < 0 else "+", *divmod(minutes, 60), seconds)


@lru_cache(maxsize=8)  # A scan meets the same few dates between those of its documents.
def read(text: str, format_text: str | None = None) -> tuple[Moment, Layout]:
    """A date, and the layout that it was written in."""
    if format_text:
        layout = layout_of(format_text)
        match = _reader(layout).fullmatch(text)
        parts = [element.part for element in layout if isinstance(element, Element)]
        found = dict(zip(parts, match.groups(), strict=True)) if match else {}
    elif match := _ISO.fullmatch(text) if text else None:
        layout, found = _shape(match), match.groupdict()
    if not match:
        raise BadDate(f"{text!r:.60} is not a date in the expected format")
    return _assemble({part: value for part, value in found.items() if value}, text), layout


@lru_cache(maxsize=64)
def _reader(layout: Layout) -> re.Pattern[str]:
    def pattern(element: Element | str) -> str:
        if isinstance(element, str):
            return re.escape(element)
        if element.part == "fraction":
            return r"([.,]\d++)?+" if element.style else r"(\d++)"
        if element.part in ("month_name", "weekday"):
            names = MONTHS if element.part == "month_name" else WEEKDAYS
            return "((?i:" + "|".join(name[: element.width or None] for name in names) + "))"
        if element.part == "meridiem" and element.strict:
            return "([ap]m)" if element.style == "lower" else "([AP]M)"
        digits = rf"(\d{{1,{max(element.width, 1)}}}+)"
        if element.strict and element.pad == "0":
            digits = rf"(\d{{{max(element.width, 1)}}})"
        return {
            "space": "(.)",
            "ordinal": "((?i:st|nd|rd|th))",
            "meridiem": "([AaPp][Mm])",
            "offset": _ZONE_TEXT,
            "zone_name": _ZONE_TEXT,
            "epoch": r"(-?\d{1,15}+)",
        }.get(element.part, " *+" + digits if element.pad == " " else digits)

    return re.compile("".join(map(pattern, layout)), re.ASCII)


def _assemble(found: dict[str, str], text: str) -> Moment:
    zone = _read_zone(found.get("offset") or found.get("zone_name") or "UTC")
    nanosecond = int(found.pop("fraction", "").lstrip(".,")[:9].ljust(9, "0"))
    if "epoch" in found:
        return Moment(int(found["epoch"]) * SECOND + nanosecond, zone)
    given = {part: int(value) for part, value in found.items() if value.isdecimal()}
    year = given.get("year", given.get("century", 0) * 100 + given.get("yy", 0))
    if given.keys() & {"yy", "century", "year"} == {"yy"}:
        year += 1900 if year >= 69 else 2000
    month, day = given.get("month", 1), given.get("day", 1)
    if "month_name" in found:
        month = [name[:3] for name in MONTHS].index(found["month_name"][:3].title()) + 1
    last_day = month_length(year, month)
    if "day_of_year" in given and "day" not in given:
        month, day, last_day = 1, given["day_of_year"], 337 + month_length(year, 2)
    if not 1 <= day <= last_day or any(
        not low <= given.get(part, low) <= high for part, (low, high) in _RANGES.items()
    ):
        raise BadDate(f"{text!r:.60} is not a date of the calendar")
    hour = given.get("hour", given.get("hour12", 0))
    if "meridiem" in found and hour <= 12:
        hour = hour % 12 + (12 if found["meridiem"].upper() == "PM" else 0)
    seconds = (hour * 60 + given.get("minute", 0)) * 60 + given.get("second", 0)
    wall_ns = days_from_civil(year, month, day) * DAY + seconds * SECOND + nanosecond
    return Moment.from_wall(wall_ns, zone)


def _read_zone(text: str) -> tzinfo:
    if text[0] not in "+-":
        return _NO_OFFSET if text == "Z" else zone_named(_ABBREVIATIONS.get(text, text))
    hours, minutes, seconds, *_ = *map(int, re.findall(r"\d\d", text)), 0, 0
    if hours > 23 or max(minutes, seconds) > 59:
        raise BadDate(f"{text} is not a zone offset")
    offset = timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return timezone(-offset if text[0] == "-" else offset)
