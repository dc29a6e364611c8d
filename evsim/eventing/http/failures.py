"""Keeps evidence of the `curl` failures that nothing makes up for."""

from collections import Counter

from evsim.recording import Cause, Tally

_KIND = "http-failure"
_REMEMBERED = 50_000

_Request = tuple[str, str, int]  # The alias, the event's key, and a hash of what was asked.


class Failures:
    """One is taken back if its event fails too, or if the same request later works."""

    def __init__(self, tally: Tally, function: str) -> None:
        self._tally = tally
        self._function = function
        self._unanswered: Counter[_Request] = Counter()
        self._event: Cause | None = None
        self._of_event: Counter[_Request] = Counter()

    def failed(self, event: Cause, alias: str, asked: object, detail: str) -> None:
        if len(self._unanswered) >= _REMEMBERED:
            self._unanswered.clear()
        if event is not self._event:
            self._event, self._of_event = event, Counter()
        request = alias, event.key, hash(asked)
        self._unanswered[request] += 1
        self._of_event[request] += 1
        self._tally.add(_KIND, self._function, alias, event.key, detail=detail)

    def succeeded(self, event: Cause, alias: str, asked: object) -> None:
        if self._unanswered:
            request = alias, event.key, hash(asked)
            self._of_event.pop(request, None)
            self._withdraw(request, self._unanswered[request])

    def event_failed(self, event: Cause) -> None:
        while event is self._event and self._of_event:
            self._withdraw(*self._of_event.popitem())

    def _withdraw(self, request: _Request, count: int) -> None:
        if count:
            self._tally.withdraw(_KIND, self._function, request[0], request[1], count)
            self._unanswered[request] -= count
            if self._unanswered[request] <= 0:
                del self._unanswered[request]
