"""The one queue of things that fall due."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import Any, Final

from evsim.clock.units import SECOND

# [time_ns, rank, serial, action]: a list, which the heap compares in C, and can be cancelled.
Appointment = list[Any]


class Rank:
    """The order of things due at one instant. Ties go to whichever was scheduled first."""

    EXPIRY: Final = 0
    PAGER: Final = 1
    TIMER_SCAN: Final = 2
    WORKER: Final = 3
    WORKLOAD: Final = 4
    ACTION: Final = 5


class Clock:
    """Simulated time, which jumps from one appointment to the next and never runs backwards."""

    def __init__(self, start_ns: int) -> None:
        self.start_ns = self.now_ns = start_ns
        self.now_s = start_ns // SECOND
        self.agenda: list[Appointment] = []
        # Called with the instant about to begin, while `now_ns` is still the one that ends.
        self.before_move: list[Callable[[int], None]] = []
        self._serial = 0
        self._cancelled = 0

    def schedule(self, time_ns: int, rank: int, action: Callable[[], object]) -> Appointment:
        self._serial += 1
        appointment = [time_ns, rank, self._serial, action]
        heappush(self.agenda, appointment)
        return appointment

    def cancel(self, appointment: Appointment | None) -> None:
        """Forget an appointment, if it has not been kept yet."""
        if appointment is None or appointment[3] is None:
            return
        appointment[3] = None
        self._cancelled += 1
        if self._cancelled > 64 + len(self.agenda) // 2:
            self.agenda[:] = [entry for entry in self.agenda if entry[3] is not None]
            heapify(self.agenda)
            self._cancelled = 0

    def next_due_ns(self) -> int | None:
        agenda = self.agenda
        while agenda and agenda[0][3] is None:
            heappop(agenda)
        return agenda[0][0] if agenda else None

    def run_next(self, until_ns: int, last_rank: int) -> bool:
        """Keep the first appointment, unless it is after `until_ns` or ranks after `last_rank`."""
        agenda = self.agenda
        while agenda:
            time_ns, rank, _, action = agenda[0]
            if action is None:
                heappop(agenda)
            elif time_ns > until_ns or rank > last_rank:
                break
            else:
                heappop(agenda)[3] = None
                self.move_to(time_ns)
                action()
                return True
        return False

    def move_to(self, time_ns: int) -> None:
        if time_ns > self.now_ns:
            for listener in self.before_move:
                listener(time_ns)
            self.now_ns = time_ns
            self.now_s = time_ns // SECOND
