"""How long a call may take in real time."""

import time

from evsim import limits

_SHORTEST_BUDGET_S = 0.005
_SLOW_S = 0.04
_CALLS_TO_FORGIVE = 500


def real_time_s() -> float:
    # freezegun rewrites monotonic and perf_counter, and leaves this alone.
    return time.clock_gettime(time.CLOCK_MONOTONIC)


class Watchdog:
    """Code that has run away once is likely to again, so each time it is given less rope.

    The shortened budget is processor time, so that a busy machine fails no healthy call.
    """

    def __init__(self, limit_s: float = limits.HANDLER_REAL_S) -> None:
        self.limit_s = self.budget_s = limit_s
        self.poll_s = min(0.05, limit_s / 4)
        self.strikes = 0
        self._slowest_healthy_s = 0.0
        self._healthy_calls = 0
        self._last_look = (0, 0, 0.0, 0.0)
        self._call_real_s = self._call_processor_s = 0.0

    def has_run_away(self, call: int, ring: int) -> bool:
        """Look at a task. `call` numbers the call in progress, `ring` the ring; 0 for none."""
        last_call, last_ring, last_real_s, last_processor_s = self._last_look
        self._last_look = _, _, real_s, processor_s = call, ring, real_time_s(), time.process_time()
        if not call or call != last_call:
            self._note_healthy()
        elif not ring or ring != last_ring:  # One long query is evsim's slowness, not the code's.
            self._call_real_s += min(real_s - last_real_s, 1.0)  # The machine may have slept.
            self._call_processor_s += processor_s - last_processor_s
        return self._call_real_s > self.limit_s or self._call_processor_s > self.budget_s

    def skip(self) -> None:
        """Do not count the time since the last look: it was spent in the user's Python."""
        self._last_look = (*self._last_look[:2], real_time_s(), time.process_time())

    def forget_call(self) -> None:
        """The next look is at a new call, even if it has the same number."""
        self._last_look = (0, 0, 0.0, 0.0)

    def describe(self) -> str:
        reason = f"it was still running after {self.budget_s:.3g} real seconds"
        if self.budget_s == self.limit_s:
            return reason
        return f"{reason}, all that is allowed after earlier runaways. A pause restores the limit."

    def strike(self) -> None:
        self._call_real_s = self._call_processor_s = 0.0
        self._healthy_calls = 0
        self.strikes += 1
        self._set_budget()

    def strike_if_slow(self) -> None:
        """A call that took long to overflow an array or a string ran away too."""
        if self._call_processor_s > _SLOW_S:
            self.strike()
        self._call_processor_s = 0.0
        self.forget_call()

    def forgive(self, healthy_calls: int) -> None:
        halvings, self._healthy_calls = divmod(
            self._healthy_calls + max(healthy_calls, 0), _CALLS_TO_FORGIVE
        )
        self.strikes >>= halvings
        self._set_budget()

    def _note_healthy(self) -> None:
        self._slowest_healthy_s = max(self._slowest_healthy_s, self._call_processor_s)
        self._call_real_s = self._call_processor_s = 0.0
        self._set_budget()

    def _set_budget(self) -> None:
        # Falling slowly spares a slow call after a few runaways, and still has a small sum.
        shortened_s = self.limit_s / (4 * self.strikes or 1)
        floor_s = max(_SHORTEST_BUDGET_S, 4 * self._slowest_healthy_s)
        self.budget_s = min(self.limit_s, max(shortened_s, floor_s))
        self.poll_s = min(0.05, self.budget_s / 4)
