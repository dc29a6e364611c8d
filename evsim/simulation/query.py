"""What `sim.query` returns."""

import json
from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from evsim import limits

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
        import pandas as pd

        from evsim.views.frame import Frame

        columns, records = _tabulate(self.rows)
        cells = {name: [record.get(name) for record in records] for name in columns}
        # pandas would make integers with gaps into doubles, and round a CAS.
        return Frame(
            {name: pd.Series(values, dtype=_exact_type(values)) for name, values in cells.items()},
            index=range(len(records)),
        )

    def __repr__(self) -> str:
        lines = [_cell(row) for row in self.rows[:_ROWS_IN_REPR]]
        lines += ["..."] if len(self) > _ROWS_IN_REPR else []
        return "\n  ".join([f"QueryResult({self._summary()})", *lines, *self._warning_lines()])

    def _repr_html_(self) -> str:
        columns, records = _tabulate(self.rows[: limits.QUERY_SHOWN_ROWS])
        summary = self._summary()
        if len(records) < len(self) or len(columns) > _SHOWN_COLUMNS:
            summary += "; not all is shown, and .to_frame() has the rest"
        columns = columns[:_SHOWN_COLUMNS]
        head = "".join(f"<th>{escape(name[:_SHOWN_CHARACTERS])}</th>" for name in columns)
        body = "".join(
            "<tr>"
            + "".join(f"<td>{escape(_cell(r[name])) if name in r else ''}</td>" for name in columns)
            + "</tr>"
            for r in records
        )
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        notes = "".join(f"<p>{escape(line)}</p>" for line in [summary, *self._warning_lines()])
        # The classes stop Jupyter from reading $1 ... $2 as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table if columns else ""}{notes}</div>'

    def _summary(self) -> str:
        counts = [(len(self), "row", "")] if self.rows or not self.mutation_count else []
        counts += [(self.mutation_count, "document", " changed")] if self.mutation_count else []
        return ", ".join(f"{n:,} {noun}{'' if n == 1 else 's'}{verb}" for n, noun, verb in counts)

    def _warning_lines(self) -> list[str]:
        return [f"Warning: {warning}" for warning in self.warnings]


def _tabulate(rows: list[Any]) -> tuple[list[str], list[dict[str, Any]]]:
    records = rows if all(isinstance(row, dict) for row in rows) else [{"value": r} for r in rows]
    return list(dict.fromkeys(name for record in records for name in record)), records


def _exact_type(values: list[Any]) -> Any:
    kinds = set(map(type, values))
    if kinds == {int, type(None)}:
        return "Int64"
    return (
        object
        if any(type(v) is int and abs(v) > 2**53 for v in values) and float in kinds
        else None
    )


def _cell(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."
    return text.encode(errors="backslashreplace").decode()
