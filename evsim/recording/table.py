"""Rows that happen at a time: logs, errors, HTTP calls."""

from collections import deque
from typing import TYPE_CHECKING, Any

from evsim import limits

if TYPE_CHECKING:
    import pandas as pd


class Table:
    """Keeps the newest rows, and counts those it dropped. Each row starts with a time."""

    def __init__(self, *columns: str) -> None:
        self.columns = ("time", *columns)
        self.rows: deque[tuple[Any, ...]] = deque()
        self.dropped = 0
        self._sizes: deque[int] = deque()
        self._characters = 0

    def add(self, row: tuple[Any, ...], characters: int) -> None:
        self.rows.append(row)
        self._sizes.append(characters)
        self._characters += characters
        while len(self.rows) > limits.TABLE_ROWS or self._characters > limits.TABLE_CHARACTERS:
            self.rows.popleft()
            self._characters -= self._sizes.popleft()
            self.dropped += 1

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(list(self.rows), columns=list(self.columns))
        frame["time"] = pd.to_datetime(frame["time"].astype("int64"), unit="ns", utc=True)
        frame.attrs["dropped"] = self.dropped
        return frame
