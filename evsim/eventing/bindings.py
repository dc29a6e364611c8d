"""What an alias in a handler can stand for."""

import re
from dataclasses import dataclass
from typing import ClassVar

from evsim.data.keyspace import Keyspace, KeyspaceLike
from evsim.data.values import encode_json
from evsim.errors import FunctionError
from evsim.eventing.secrets import mask_url

AUTH_TYPES = ("no-auth", "basic", "bearer", "digest")

_ALIAS = re.compile(r"[a-zA-Z_$][a-zA-Z0-9_$]{0,63}")
_JAVASCRIPT_WORDS = """
    abstract await boolean break byte case catch char class const continue debugger default delete
    do double else enum export extends final finally float for function goto if implements import
    in instanceof int interface let long native new package private protected public return short
    static super switch synchronized this throw throws transient try typeof var void volatile
    while with yield null true false undefined NaN Infinity"""
_SQLPP_WORDS = """
    alter build create delete drop execute explain from grant infer insert merge prepare rename
    revoke select update upsert"""


@dataclass(frozen=True, init=False, repr=False)
class BucketBinding:
    keyspace: Keyspace
    access: ClassVar[str]

    def __init__(self, keyspace: KeyspaceLike) -> None:
        object.__setattr__(self, "keyspace", check_wildcards(Keyspace.parse(keyspace)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.keyspace.path!r})"


class Read(BucketBinding):
    """A read-only alias for a collection, or for many: `"bulk.data.*"`, `"bulk.*.*"`."""

    access = "r"


class ReadWrite(BucketBinding):
    """A read-and-write alias for a collection, or for many: `"bulk.data.*"`, `"bulk.*.*"`."""

    access = "rw"


@dataclass(frozen=True, repr=False)
class Url:
    """An alias for `curl()`. With no `auth_type`, the credentials given decide it."""

    address: str
    auth_type: str = ""
    username: str = ""
    password: str = ""
    bearer_key: str = ""
    allow_cookies: bool = False
    validate_ssl_certificate: bool = True

    def __post_init__(self) -> None:
        texts = (self.address, self.auth_type, self.username, self.password, self.bearer_key)
        if not all(isinstance(text, str) for text in texts):
            raise FunctionError("A URL binding's address and credentials must be text.")
        if not self.address.startswith(("http://", "https://")):
            raise FunctionError("URL starts with invalid scheme type. Use http:// or https://.")
        if not self.auth_type:
            implied = "bearer" if self.bearer_key else "basic" if self.username else "no-auth"
            object.__setattr__(self, "auth_type", implied)
        if self.auth_type not in AUTH_TYPES:
            raise FunctionError(f"auth_type must be one of {', '.join(AUTH_TYPES)}.")

    def __repr__(self) -> str:
        return f"Url({mask_url(self.address)!r}, auth_type={self.auth_type!r})"


@dataclass(frozen=True, init=False)
class Constant:
    """A constant: any JSON `value`, or a `literal` of JavaScript source as the console takes."""

    literal: str

    def __init__(self, value: object = None, *, literal: str | None = None) -> None:
        object.__setattr__(self, "literal", encode_json(value) if literal is None else str(literal))


Binding = BucketBinding | Url | Constant


def check_binding(alias: str, binding: Binding) -> None:
    if not (isinstance(alias, str) and _ALIAS.fullmatch(alias)):
        raise FunctionError(
            f"Alias must be a valid JavaScript variable of up to 64 characters: {alias!r:.80}."
        )
    if alias in _JAVASCRIPT_WORDS.split():
        raise FunctionError(f"Alias must not be a JavaScript reserved word: rename {alias!r}.")
    if alias.lower() in _SQLPP_WORDS.split():
        raise FunctionError(f"Alias must not be a N1QL reserved word: rename {alias!r}.")
    if not isinstance(binding, Binding):
        raise FunctionError(
            f"Binding {alias!r} is a {type(binding).__name__}. Wrap it in evsim.Read, "
            "evsim.ReadWrite, evsim.Url or evsim.Constant."
        )


def check_wildcards(keyspace: Keyspace) -> Keyspace:
    if keyspace.bucket == "*" or (keyspace.scope == "*" and keyspace.collection != "*"):
        raise FunctionError(
            f"invalid use of wildcard in {keyspace}. Write bucket.scope.* or bucket.*.*."
        )
    return keyspace
