"""Testing and converting types."""

import math
import re
from functools import partial

from evsim.sqlpp.functions.registry import function
from evsim.sqlpp.values import CONTAINERS, NUMBERS, Value, number, number_text, truth, type_name

_NUMERAL = re.compile(
    r"[+-]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[+-]?\d++)?|inf(?:inity)?)|nan", re.A | re.I
)

function("TYPE TYPENAME TYPE_NAME", "any", shallow=True)(type_name)
function("TOBOOLEAN TOBOOL", "valued", shallow=True)(truth)

for _names, _types in {
    "ISARRAY": (list,),
    "ISATOM": (bool, int, float, str, bytes),
    "ISBINARY": (bytes,),
    "ISBOOLEAN ISBOOL": (bool,),
    "ISNUMBER ISNUM": NUMBERS,
    "ISOBJECT ISOBJ": (dict,),
    "ISSTRING ISSTR": (str,),
}.items():
    function(_names, "valued", shallow=True)(partial(lambda ts, value: type(value) in ts, _types))


@function("TOSTRING TOSTR", "valued", shallow=True)
def to_string(value: Value) -> str | None:
    if type(value) is bool:
        return "true" if value else "false"
    if type(value) is bytes:
        return value.decode(errors="replace")
    return number_text(value) if type(value) in NUMBERS else value if type(value) is str else None


@function("TONUMBER TONUM", "valued")
def to_number(value: Value) -> Value:
    if type(value) is not str:
        return +value if type(value) in (bool, int, float) else None
    if not _NUMERAL.fullmatch(value):
        return None
    parsed = int(value) if len(value) <= 20 and value.lstrip("+-").isdigit() else float(value)
    return None if math.isinf(parsed) and "inf" not in value.lower() else number(parsed)


@function("TOARRAY", "valued")
def to_array(value: Value) -> Value:
    return value if type(value) is list else [value]


@function("TOOBJECT TOOBJ", "valued", shallow=True)
def to_object(value: Value) -> Value:
    return value if type(value) is dict else {}


@function("TOATOM", "valued")
def to_atom(value: Value) -> Value:
    while type(value) in CONTAINERS:
        if len(value) != 1:
            return None
        [value] = value.values() if type(value) is dict else value
    return value
