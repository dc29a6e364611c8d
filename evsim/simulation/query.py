"""What `sim.query` returns."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from evsim import limits
from evsim.quantities import counted
from evsim.views import html

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_COLUMNS = 40
_SHOWN_CHARACTERS = 200
_ROWS_IN_REPR = 5


class QueryResult:
    """The rows of a SQL++ statement, which has already run to its end.

    `rows` is a list of plain JSON values, `mutation_count` the number of documents written, and
    `warnings` says where a value became NULL because of a division by zero or a bad date.
    """

    def __init__(
        self, rows: list[Any], mutation_count: int = 0, warnings: Sequence[str] = ()
    ) -> None:
        self.rows = rows
        self.mutation_count = mutation_count
        self.warnings = list(warnings)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int | slice) -> Any:
        return self.rows[index]

    def to_frame(self) -> "pd.DataFrame":
        """A column for each result name, or one named `value` for RAW rows that are not objects."""
        from evsim.views.frame import Frame
        from evsim.views.tables import columns_of

        return Frame(columns_of(_records(self.rows)), index=range(len(self)))

    def __repr__(self) -> str:
        lines = [_cell(row) for row in self.rows[:_ROWS_IN_REPR]]
        lines += ["..."] if len(self) > _ROWS_IN_REPR else []
        return "\n  ".join([f"QueryResult({self._summary()})", *lines, *self._warning_lines()])

    def _repr_html_(self) -> str:
        records = _records(self.rows[: limits.QUERY_SHOWN_ROWS])
        columns = list(dict.fromkeys(name for record in records for name in record))
        summary = self._summary()
        if len(records) < len(self) or len(columns) > _SHOWN_COLUMNS:
            summary += "; not all is shown, and .to_frame() has the rest"
        columns = columns[:_SHOWN_COLUMNS]
        cells = ([_cell(r[name]) if name in r else "" for name in columns] for r in records)
        notes = map(html.note, [summary, *self._warning_lines()])
        return str(html.join(html.table(columns, cells) if columns else "", *notes))

    def _summary(self) -> str:
        counts = [counted(len(self), "row")] if self.rows or not self.mutation_count else []
        if self.mutation_count:
            counts.append(f"{counted(self.mutation_count, 'document')} changed")
        return ", ".join(counts)

    def _warning_lines(self) -> list[str]:
        return [f"Warning: {warning}" for warning in self.warnings]


def _records(rows: list[Any]) -> list[dict[str, Any]]:
    return rows if all(isinstance(row, dict) for row in rows) else [{"value": r} for r in rows]


def _cell(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return html.plain(text, _SHOWN_CHARACTERS)
