"""Counts of notable things, with a few example keys: the evidence that diagnoses read."""

from dataclasses import dataclass, field

_EXAMPLES = 5
_KINDS = 10_000


@dataclass(slots=True)
class Sighting:
    kind: str
    function: str | None
    subject: str
    line: int | None
    detail: str  # Of the first time it was seen.
    count: int = 0
    keys: list[str] = field(default_factory=list)
    outdated: bool = False  # The Function has been changed since.


class Tally:
    """Groups what it is told by kind, Function, subject (often a keyspace) and line."""

    def __init__(self) -> None:
        self._sightings: dict[tuple[str, str | None, str, int | None], Sighting] = {}
        self._outdated: dict[tuple[str, str | None, str], Sighting] = {}

    def add(
        self,
        kind: str,
        function: str | None,
        subject: str,
        key: str | None,
        *,
        line: int | None = None,
        detail: str = "",
        count: int = 1,
    ) -> None:
        group = (kind, function, subject, line)
        if group not in self._sightings and len(self._sightings) >= _KINDS:
            group = (kind, function, "others", None)
        sighting = self._sightings.get(group)
        if sighting is None:
            sighting = self._sightings[group] = Sighting(*group, detail)
        sighting.count += count
        if len(sighting.keys) < _EXAMPLES and key is not None and key not in sighting.keys:
            sighting.keys.append(key)

    def withdraw(self, kind: str, function: str, subject: str, key: str, count: int = 1) -> None:
        """Take back what turned out to do no harm."""
        group = (kind, function, subject, None)
        if sighting := self._sightings.get(group):
            sighting.count -= count
            if key in sighting.keys:
                sighting.keys.remove(key)
            if sighting.count <= 0:
                del self._sightings[group]

    def outdate(self, function: str) -> None:
        """Set a Function's sightings apart from those that its new code will cause."""
        for group in [group for group in self._sightings if group[1] == function]:
            sighting = self._sightings.pop(group)
            sighting.outdated, sighting.line = True, None
            kept = self._outdated.setdefault(group[:3], sighting)
            if kept is not sighting:
                kept.count += sighting.count

    def of(self, kind: str) -> list[Sighting]:
        sightings = (*self._sightings.values(), *self._outdated.values())
        return [sighting for sighting in sightings if sighting.kind == kind]
