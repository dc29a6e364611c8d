"""Names of buckets, scopes and collections."""

import re
from typing import NamedTuple, Protocol

from evsim.errors import InvalidArgumentException

DEFAULT = "_default"
WILDCARD = "*"

_PART = r"`[^`]+`|[^.`]+"
_PATH = re.compile(rf"(?:default:)?({_PART})(?:\.({_PART})\.({_PART}))?")
_BUCKET_NAME = re.compile(r"(?!\.)[A-Za-z0-9_.%-]{1,100}")
_INNER_NAME = re.compile(r"(?![_%])[A-Za-z0-9_%-]{1,251}")


class HasPath(Protocol):
    @property
    def path(self) -> str: ...


class Keyspace(NamedTuple):
    """A collection's full name. The scope and collection may be `*`."""

    bucket: str
    scope: str = DEFAULT
    collection: str = DEFAULT

    @classmethod
    def parse(cls, keyspace: "KeyspaceLike") -> "Keyspace":
        path = getattr(keyspace, "path", keyspace)
        match = _PATH.fullmatch(path) if isinstance(path, str) else None
        if match is None:
            raise InvalidArgumentException(
                f'{keyspace!r:.300} is not a keyspace. Write "bucket.scope.collection", or '
                '"bucket" for its default collection; put a name that holds a dot in back-ticks.'
            )
        return cls(*(part.strip("`") for part in match.groups() if part))

    @property
    def path(self) -> str:
        return ".".join(f"`{part}`" if "." in part else part for part in self)

    @property
    def is_wildcard(self) -> bool:
        return WILDCARD in self

    def overlaps(self, other: "Keyspace") -> bool:
        return all(a == b or WILDCARD in (a, b) for a, b in zip(self, other, strict=True))

    def check_names(self) -> None:
        """Refuse names that no collection could have."""
        check_bucket_name(self.bucket)
        if self.scope != DEFAULT:
            check_inner_name("scope", self.scope)
        if self[1:] != (DEFAULT, DEFAULT):
            check_inner_name("collection", self.collection)

    def __str__(self) -> str:
        return self.path


KeyspaceLike = str | HasPath


def check_bucket_name(name: str) -> None:
    if not (isinstance(name, str) and _BUCKET_NAME.fullmatch(name)):
        raise InvalidArgumentException(
            f"{name!r:.300} cannot name a bucket. Use 1 to 100 letters, digits and _ . - %, "
            "not starting with a dot."
        )


def check_inner_name(kind: str, name: str) -> None:
    if not (isinstance(name, str) and _INNER_NAME.fullmatch(name)):
        raise InvalidArgumentException(
            f"{name!r:.300} cannot name a {kind}. Use 1 to 251 letters, digits and _ - %, "
            "not starting with _ or %."
        )
