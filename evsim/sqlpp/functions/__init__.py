"""The function library, one module for each family."""

import re
from importlib import import_module

from evsim.sqlpp.functions.registry import FUNCTIONS, Function

# Loaded one by one until a name is found, so that a first query waits for few of them.
_FAMILIES = (
    *("types", "unknowns", "strings", "numbers", "arrays", "objects", "regexes", "bits"),
    *("dates", "encodings", "tokens", "hashes"),
)


def find(name: str) -> Function | None:
    if re.fullmatch(r"(IS|TO|IF)_.+|.+_IF", name):
        name = name.replace("_", "")
    for family in _FAMILIES:
        if name in FUNCTIONS:
            break
        import_module(f"{__name__}.{family}")
    return FUNCTIONS.get(name)
