"""The life of each document, for `explain`."""

from collections import Counter
from typing import Protocol

import msgspec

from evsim import limits
from evsim.clock import Clock
from evsim.recording.compact import large_dict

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
        self.lives: dict[str, list[Entry]] = large_dict()  # Those being traced now.
        self.ended_lives: dict[str, list[Entry]] = {}
        self.ended_ns: int | None = None
        self.followed_from_ns: dict[str, int] = {}
        self.dropped: Counter[str] = Counter()
        self._entries = 0

        self.actor = "Python"  # Or "workload", "query", "handler", "sample".
        self.function: str | None = None
        self.cause: Cause | None = None

    def follow(self, key: str) -> None:
        whole = key in self.lives or self.has_room
        self.followed_from_ns.setdefault(key, self.clock.start_ns if whole else self.clock.now_ns)
        self.lives.setdefault(key, self.ended_lives.pop(key, []))

    def life(self, key: str) -> list[Entry]:
        return self.lives.get(key) or self.ended_lives.get(key, [])

    def wants(self, key: str) -> bool:
        cause = self.cause
        return self.has_room or key in self.lives or (cause is not None and cause.key in self.lives)

    def add(
        self,
        event: str,
        keyspace: str,
        key: str,
        detail: Detail = None,
        actor: str | None = None,
        function: str | None = None,
    ) -> None:
        """File an entry under its key, and under the key whose event caused it."""
        cause, lives = self.cause, self.lives
        life = lives.get(key)
        if life is None and self.has_room:
            life = lives[key] = []
            self.has_room = len(lives) < limits.TRACED_KEYS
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
        if life is not None:
            self._file(key, life, entry)
        if cause is not None and cause.key != key and cause.key in lives:
            self._file(cause.key, lives[cause.key], entry)

    def _file(self, key: str, life: list[Entry], entry: Entry) -> None:
        life.append(entry)
        if len(life) > limits.TRACE_ENTRIES_PER_KEY:
            del life[0]
            self.dropped[key] += 1
        self._entries += 1
        if self._entries == limits.TRACE_ENTRIES:
            self._end()

    def _end(self) -> None:
        """Stop for all but the followed keys, so that a long run does not go on paying."""
        self.has_room = False
        self.ended_ns = self.clock.now_ns
        for key in [key for key in self.lives if key not in self.followed_from_ns]:
            self.ended_lives[key] = self.lives.pop(key)
