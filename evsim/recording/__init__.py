"""Compact, bounded records of what happened. Frames are built from them only on request."""

from evsim.recording.history import Gauge, History
from evsim.recording.table import Table
from evsim.recording.tally import Tally
from evsim.recording.trace import Cause, Trace

__all__ = ["Cause", "Gauge", "History", "Table", "Tally", "Trace"]
