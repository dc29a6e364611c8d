"""Specs for `lookup_in` and `mutate_in`, under the Couchbase SDK's names."""

from numbers import Integral

from evsim.data.subdocument import Spec
from evsim.data.values import encode_json
from evsim.errors import DeltaInvalidException, InvalidArgumentException


def get(path: str, xattr: bool = False) -> Spec:
    return Spec("get", path, xattr=xattr)


def exists(path: str, xattr: bool = False) -> Spec:
    return Spec("exists", path, xattr=xattr)


def count(path: str, xattr: bool = False) -> Spec:
    return Spec("count", path, xattr=xattr)


def insert(
    path: str,
    value: object,
    create_parents: bool = False,
    xattr: bool = False,
    expand_macros: bool = False,
) -> Spec:
    return _mutation("insert", path, (value,), create_parents, xattr, expand_macros)


def upsert(
    path: str,
    value: object,
    create_parents: bool = False,
    xattr: bool = False,
    expand_macros: bool = False,
) -> Spec:
    return _mutation("upsert", path, (value,), create_parents, xattr, expand_macros)


def replace(path: str, value: object, xattr: bool = False, expand_macros: bool = False) -> Spec:
    return _mutation("replace", path, (value,), False, xattr, expand_macros)


def remove(path: str, xattr: bool = False) -> Spec:
    return Spec("remove", path, xattr=xattr)


def array_append(
    path: str, *values: object, create_parents: bool = False, xattr: bool = False
) -> Spec:
    return _mutation("array_append", path, values, create_parents, xattr)


def array_prepend(
    path: str, *values: object, create_parents: bool = False, xattr: bool = False
) -> Spec:
    return _mutation("array_prepend", path, values, create_parents, xattr)


def array_insert(path: str, *values: object, xattr: bool = False) -> Spec:
    return _mutation("array_insert", path, values, False, xattr)


def array_addunique(
    path: str, value: object, create_parents: bool = False, xattr: bool = False
) -> Spec:
    return _mutation("array_addunique", path, (value,), create_parents, xattr)


def counter(path: str, delta: int, create_parents: bool = False, xattr: bool = False) -> Spec:
    return _mutation("counter", path, (delta,), create_parents, xattr)


def increment(path: str, delta: int = 1, create_parents: bool = False, xattr: bool = False) -> Spec:
    return counter(path, _positive(delta), create_parents, xattr)


def decrement(path: str, delta: int = 1, create_parents: bool = False, xattr: bool = False) -> Spec:
    return counter(path, -_positive(delta), create_parents, xattr)


def _positive(delta: int) -> int:
    if not isinstance(delta, int | Integral) or delta < 1:
        raise DeltaInvalidException(f"A step is a whole number from 1, not {delta!r}.")
    return int(delta)


def _mutation(
    operation: str,
    path: str,
    values: tuple[object, ...],
    create_parents: bool,
    xattr: bool,
    expand_macros: bool = False,
) -> Spec:
    if not values:
        raise InvalidArgumentException(f"{operation} needs a value after its path.")
    if expand_macros and not xattr:
        raise InvalidArgumentException("Macros are expanded only in xattrs: add xattr=True.")
    texts = tuple(map(encode_json, values))
    return Spec(operation, path, texts, create_parents, xattr, expand_macros)
