"""Ways to hold millions of small things."""

from functools import lru_cache
from typing import Any

# One object for a number that many records hold, such as an expiry. Each would take 32 bytes.
shared_int = lru_cache(maxsize=1024)(int)


def large_dict() -> dict[str, Any]:
    """An empty dict that stays quick with millions of text keys.

    CPython keeps no hashes in a dict that has only ever had text keys, and fetches each key that
    it passes from wherever that lies in memory. One key of another type turns this off for good.
    """
    table: dict[Any, Any] = {None: None}
    del table[None]
    return table
