"""JSON lines that carry their keys: writing them, and taking the keys out again."""

import base64
import json
import re
from collections.abc import Collection, Iterator, Mapping

from evsim.data import values
from evsim.data.document import Document
from evsim.data.files.json_text import members
from evsim.data.files.row import Row
from evsim.data.files.text import FilePath, as_path, write_text
from evsim.data.store import Store
from evsim.errors import FileError, InvalidArgumentException

KEY_FIELD = "_key"
_VALUE_FIELD = "_value"
_BINARY_FIELD = "_base64"

# JSON strings hold no raw line ends, so these are all between tokens.
_LINE_BREAK = re.compile(r"[\r\n][\r\n\t ]*")
_LEADING_KEY = re.compile(rf'\{{"{KEY_FIELD}":"[^"\\]*+",')
_RESERVED = frozenset((KEY_FIELD, _VALUE_FIELD, _BINARY_FIELD))
_quote = json.encoder.encode_basestring


def save(store: Store, path: FilePath, key_field: str | None = KEY_FIELD) -> int:
    """Write the readable documents as JSON lines, and return how many."""
    if not isinstance(key_field, str | None):
        raise InvalidArgumentException(f"key_field is a field's name or None, not {key_field!r}.")
    if as_path(path).suffix.lower() in (".csv", ".tsv", ".tab", ".xlsx", ".parquet", ".zip", ".gz"):
        raise FileError(
            f"save writes JSON lines, so name the file *.jsonl, not {str(path)!r}. "
            "For a table, use to_frame() and pandas."
        )
    documents = list(store.readable())
    write_text(path, _lines(documents, key_field))
    return len(documents)


def _lines(documents: list[Document], key_field: str | None) -> Iterator[str]:
    opening = f"{{{_quote(key_field or '')}:"
    for document in documents:
        key, body = _quote(document.key), document.body
        if isinstance(body, bytes):
            _check_can_wrap(document, key_field, "is binary")
            yield f'{opening}{key},"{_BINARY_FIELD}":"{base64.b64encode(body).decode()}"}}\n'
            continue
        body = body.strip()
        if "\n" in body or "\r" in body:
            body = _LINE_BREAK.sub("", body)
        if key_field is None:
            yield body + "\n"
        elif body[0] != "{" or (key_field == KEY_FIELD and _has_reserved_field(body)):
            _check_can_wrap(document, key_field, "is not an object")
            yield f'{opening}{key},"{_VALUE_FIELD}":{body}}}\n'
        elif key_field != KEY_FIELD and key_field in (fields := values.decode(body)):
            if fields[key_field] != document.key:
                raise FileError(
                    f"{document.key!r} already has a field {key_field!r}, which its key would "
                    "overwrite. Choose another key_field, or leave it out."
                )
            yield body + "\n"
        else:
            yield f"{opening}{key}{',' if chr(34) in body else ''}{body[1:]}\n"


def _has_reserved_field(body: str) -> bool:
    return ('"_' in body or "\\u005" in body) and not _RESERVED.isdisjoint(values.decode(body))


def _check_can_wrap(document: Document, key_field: str | None, reason: str) -> None:
    if key_field != KEY_FIELD:
        raise FileError(
            f"{document.key!r} {reason}, so it cannot be saved with key_field={key_field!r}. "
            "Leave key_field out: the default saves every kind of document."
        )


def unwrap(row: Row) -> None:
    """Turn a saved line back into a key and the document as it was."""
    row.key = row.value[KEY_FIELD]
    if len(row.value) == 2 and _VALUE_FIELD in row.value:
        row.value = row.value[_VALUE_FIELD]
        row.text = row.text and dict(members(row.text))[_VALUE_FIELD]
    elif len(row.value) == 2 and _BINARY_FIELD in row.value:
        try:
            row.value, row.text = base64.b64decode(row.value[_BINARY_FIELD], validate=True), None
        except (TypeError, ValueError):
            raise FileError(f"{_BINARY_FIELD} does not hold base64 text.") from None
    elif row.text and (leading := _LEADING_KEY.match(row.text)):
        del row.value[KEY_FIELD]
        row.text = "{" + row.text[leading.end() :]
    else:
        without(row, (KEY_FIELD,))


def without(row: Row, names: Collection[str]) -> None:
    """Remove top-level fields. The others keep their spelling."""
    if isinstance(row.value, Mapping) and not row.value.keys().isdisjoint(names):
        row.value = {name: value for name, value in row.value.items() if name not in names}
        if row.text:
            kept = [
                f"{_quote(name)}:{text}" for name, text in members(row.text) if name not in names
            ]
            row.text = f"{{{','.join(kept)}}}".encode(errors="backslashreplace").decode()
