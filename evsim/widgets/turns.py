"""Cells, widget callbacks and play run on different threads, and take turns at the simulation.

A cell holds the turn from its start to its end, so play waits for it and it never meets a busy
simulation. After each cell and each action, the open widgets are redrawn.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock, local
from typing import Protocol
from weakref import WeakSet

from IPython.core.getipython import get_ipython

from evsim.errors import BusyError

_PATIENCE_S = 1.0


class View(Protocol):
    def refresh(self) -> None:
        """Redraw, if anything has changed."""


turn = RLock()
_views: WeakSet[View] = WeakSet()
_cell = local()


def follow(view: View) -> None:
    _views.add(view)
    shell = get_ipython()
    if shell is not None and _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("pre_run_cell", _before_cell)
        shell.events.register("post_run_cell", _after_cell)
        _before_cell()  # The cell that is making the first widget.


def forget(view: View) -> None:
    _views.discard(view)


def refresh_all() -> None:
    for view in list(_views):
        try:
            view.refresh()
        except BusyError:  # A thread of the user's own is running that simulation.
            continue


@contextmanager
def action() -> Iterator[None]:
    """For a widget's callback, which must not wait long: Stop arrives on the same thread."""
    if not turn.acquire(timeout=_PATIENCE_S):
        raise BusyError("A cell or a long advance is running. Try again when it is done.")
    try:
        yield
    finally:
        try:
            refresh_all()
        finally:
            turn.release()


def _before_cell(*_: object) -> None:
    if not getattr(_cell, "has_turn", False):
        _cell.has_turn = turn.acquire()


def _after_cell(*_: object) -> None:
    if getattr(_cell, "has_turn", False):
        try:
            refresh_all()
        finally:
            _cell.has_turn = False
            turn.release()
