"""DataFrames as documents."""

from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from evsim.data.files.row import Row, Rows
from evsim.data.files.table import column_rows
from evsim.errors import InvalidArgumentException

if TYPE_CHECKING:
    import pandas as pd


def frame_rows(frame: "pd.DataFrame", *, keyed_by_index: bool) -> Rows:
    """A document for each row. A named index gives either the keys or more fields."""
    keys = None
    named = [name for name in frame.index.names if name is not None]
    if keyed_by_index and frame.index.nlevels == 1 and (named or frame.index.dtype.kind == "O"):
        keys = _values(frame.index.to_series())
    elif levels := [name for name in named if name not in frame.columns]:
        frame = frame.reset_index(levels)
    names = [str(name) for name in frame.columns]
    if frame.columns.nlevels > 1 or len(set(names)) < len(names):
        raise InvalidArgumentException(
            f"Each column needs one name of its own, to be a field. Rename them: {names[:20]}."
        )
    fields: dict[str, Any] = {name: _values(frame.iloc[:, at]) for at, name in enumerate(names)}
    numbers = range(len(frame))
    each = column_rows(fields, numbers) if fields else (Row(number, {}) for number in numbers)
    rows = Rows(each, "DataFrame, row at position", names)
    if keys is None:
        return rows
    return replace(rows, rows=(Row(row.number, row.value, None, keys[row.number]) for row in each))


def _values(column: "pd.Series[Any]") -> list[Any]:
    missing = column.isna()
    gaps = bool(missing.any())
    values = column.tolist()
    if column.dtype.kind == "f":
        present = column[~missing]
        if gaps and (present % 1 == 0).all() and (present.abs() <= 2**53).all():
            # One missing cell turns a column of integers into floats.
            values = column.fillna(0).astype("int64").tolist()
        elif getattr(column.dtype, "itemsize", 8) < 8:
            # Widening would turn 0.1 into 0.10000000149011612.
            narrow = column.fillna(0).to_numpy(f"f{column.dtype.itemsize}")  # type: ignore[union-attr]
            values = narrow.astype(str).astype(float).tolist()
    elif column.dtype.kind in "mM":
        values = [value.isoformat() for value in values]
    elif Decimal in set(map(type, values)):
        values = [_number(value) if type(value) is Decimal else value for value in values]
    if gaps:
        return [None if gap else value for value, gap in zip(values, missing.tolist(), strict=True)]
    return values


def _number(value: Decimal) -> int | float:
    """Databases and Parquet give decimals. Whole ones stay exact, up to DECIMAL's 38 digits."""
    exact = value.is_finite() and value.adjusted() < 38 and value == value.to_integral_value()
    return int(value) if exact else float(value)
