"""The life of each document, for `explain`."""

from collections import Counter, deque
from typing import Protocol

import msgspec

from evsim import limits
from evsim.clock import Clock

# A number is an expiry in nanoseconds. A pair is a timer's identity, and the second it is due.
Detail = str | int | tuple[str, int] | None


class Cause(Protocol):
    """The event that a handler is running for."""

    @property
    def key(self) -> str: ...

    @property
    def keyspace(self) -> str: ...

    @property
    def entry_point(self) -> str: ...


class Entry(msgspec.Struct, gc=False):
    time_ns: int
    event: str
    keyspace: str
    key: str
    actor: str
    function: str | None
    # The entry point, keyspace and key of the event that `function` was handling.
    cause: tuple[str, str, str] | None
    detail: Detail


class Trace:
    """Follows the first keys it meets and those it is asked to. Also knows who is acting now."""

    def __init__(self, clock: Clock, *, enabled: bool = True) -> None:
        self.clock = clock
        self.enabled = self.has_room = enabled
        self.lives: dict[str, deque[Entry]] = {}
        self.followed_from_ns: dict[str, int] = {}
        self.dropped: Counter[str] = Counter()
        self.full_since_ns: int | None = None if enabled else clock.now_ns
        self._entries = 0

        self.actor = "Python"  # Or "workload", "query", "handler", "sample".
        self.function: str | None = None
        self.cause: Cause | None = None

    def follow(self, key: str) -> None:
        self.followed_from_ns.setdefault(
            key, self.clock.start_ns if key in self.lives or self.has_room else self.clock.now_ns
        )
        self.lives.setdefault(key, deque())

    def wants(self, key: str) -> bool:
        cause = self.cause
        return self.has_room or key in self.lives or (cause is not None and cause.key in self.lives)

    def add(
        self,
        event: str,
        keyspace: str,
        key: str,
        detail: Detail = None,
        *,
        actor: str | None = None,
        function: str | None = None,
    ) -> None:
        """File an entry under its key, and under the key whose event caused it."""
        cause = self.cause
        entry = Entry(
            self.clock.now_ns,
            event,
            keyspace,
            key,
            actor or self.actor,
            function or self.function,
            None if cause is None else (cause.entry_point, cause.keyspace, cause.key),
            detail,
        )
        self._file(key, entry)
        if cause is not None and cause.key != key and cause.key in self.lives:
            self._file(cause.key, entry)

    def _file(self, key: str, entry: Entry) -> None:
        life = self.lives.get(key)
        if life is None:
            if not self.has_room:
                return
            life = self.lives[key] = deque()
            if len(self.lives) >= limits.TRACED_KEYS:
                self._close()
        life.append(entry)
        crowded = self._entries >= limits.TRACE_ENTRIES and key not in self.followed_from_ns
        if len(life) > (10 if crowded else limits.TRACE_ENTRIES_PER_KEY):
            life.popleft()
            self.dropped[key] += 1
        else:
            self._entries += 1

    def _close(self) -> None:
        self.has_room = False
        self.full_since_ns = self.clock.now_ns
