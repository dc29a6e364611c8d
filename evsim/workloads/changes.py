"""What a workload may yield besides `(key, value)`."""

from dataclasses import dataclass
from datetime import datetime

from evsim.clock import Duration


@dataclass(slots=True)
class Write:
    """An upsert with an expiry of its own, which wins over the workload's. 0 asks for none."""

    key: str
    value: object
    expiry: Duration | datetime | None = None


@dataclass(slots=True)
class Remove:
    """A deletion. It does nothing if the document is gone already."""

    key: str
