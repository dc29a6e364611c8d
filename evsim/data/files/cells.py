"""The types of a CSV column."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec

# Handlers hold numbers as doubles, so a longer integer would reach them changed.
_SAFE_INTEGER = 2**53
_SAFE_DIGITS = 15
_BOOLEANS = {"true": True, "false": False, "": None}
_NUMBER = r"-?+(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+(?:[eE][-+]?+[0-9]{1,4}+)?+"
_NUMBERS = re.compile(rf"(?:{_NUMBER})?+(?:\n(?:{_NUMBER})?+)*+")
_ONE_NUMBER = re.compile(_NUMBER)
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_CODE = re.compile(r"\+?[0-9]+")
_AMOUNT = re.compile(
    r"[-\u2212(]?[$€£]?(?:\d{1,3}(?:[,.\s]\d{3}){1,6}|\d{1,20})(?:[.,]\d{1,20})?(?:[-)%]|\s\D{1,4})?"
)


class NotNumbers(Exception):
    """A column that looks numeric stays text, because of the cell at `index`."""

    def __init__(self, index: int, reason: str) -> None:
        self.index = index
        self.reason = reason


def typed(cells: Sequence[str], decimal: str | None) -> Sequence[Any]:
    """Numbers or booleans if every cell reads as one without loss, else text. Empty is None.

    `decimal` is None where the file could be using either mark.
    """
    first = next(filter(None, cells), "")
    if first.lower() in _BOOLEANS and all(cell.lower() in _BOOLEANS for cell in set(cells)):
        return [_BOOLEANS[cell.lower()] for cell in cells]
    column = "\n".join(cells)
    if decimal == "," or (decimal is None and "," in column):
        column = column.translate(str.maketrans(",.", ".,"))
    if column.count("\n") != len(cells) - 1 or not _NUMBERS.fullmatch(column):
        _explain(cells, decimal)
        return as_text(cells)
    if decimal is None:
        marked = [cell for cell in cells if "," in cell or "." in cell]
        if marked and all(map(_THOUSANDS.fullmatch, marked)):
            reason = 'could have a decimal or a thousands mark (say which with decimal="." or ",")'
            raise NotNumbers(cells.index(marked[0]), reason)
    spelled = column.split("\n")
    risky = max(map(len, spelled)) > _SAFE_DIGITS or "e" in column or "E" in column
    if risky and not all(map(_exact, spelled)):
        return as_text(cells)
    return msgspec.json.decode(f"[{','.join([cell or 'null' for cell in spelled])}]", type=list)


def as_text(cells: Sequence[str]) -> Sequence[str | None]:
    return [cell or None for cell in cells] if "" in cells else cells


def _exact(number: str) -> bool:
    if not number:
        return True
    value = float(number)
    if number.lstrip("-").isdigit():
        return abs(value) < _SAFE_INTEGER
    # Tools print doubles with up to 17 digits, which need not be the shortest spelling.
    return Decimal(number) in (Decimal(repr(value)), Decimal(f"{value:.17g}"))


def _explain(cells: Sequence[str], decimal: str | None) -> None:
    """Raise NotNumbers if a user would take the column for numbers. Codes such as 007 are not."""
    sample = [cell for cell in cells[:200] if cell]
    if sum(1 for cell in sample if _AMOUNT.fullmatch(cell)) * 2 <= len(sample):
        return
    comma = decimal == "," or (decimal is None and any("," in cell for cell in sample))
    swap = str.maketrans(",.", ".,") if comma else {}
    for index, cell in enumerate(cells):
        if cell and not _ONE_NUMBER.fullmatch(cell.translate(swap)):
            if _CODE.fullmatch(cell):
                return
            raise NotNumbers(index, "is not a plain number")
