"""A dict for millions of keys."""

from typing import Any


def large_dict() -> dict[str, Any]:
    """An empty dict that stays quick with millions of text keys.

    CPython keeps no hashes in a dict that has only ever had text keys, and fetches each key that
    it passes from wherever that lies in memory. One key of another type turns this off for good.
    """
    table: dict[Any, Any] = {None: None}
    del table[None]
    return table
