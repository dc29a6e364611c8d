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


class Tally:
    """Groups what it is told by kind, Function, subject (often a keyspace) and line."""

    def __init__(self) -> None:
        self._sightings: dict[tuple[str, str | None, str, int | None], Sighting] = {}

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

    def of(self, kind: str) -> list[Sighting]:
        return [sighting for sighting in self._sightings.values() if sighting.kind == kind]
