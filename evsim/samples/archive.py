"""Couchbase's sample format: a zip or a folder with one file for each document."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evsim import limits
from evsim.data.files.json_text import json_rows
from evsim.data.files.text import decode, read_bytes
from evsim.errors import FileError, LimitError

_MANIFEST = "collection_manifest.json"
_DEFAULT = ("_default", "_default")


@dataclass(frozen=True)
class _Member:
    size: int
    read: Callable[[], bytes]


_Members = dict[tuple[str, ...], _Member]


def read_sample(path: Path) -> tuple[str, dict[tuple[str, str], dict[str, str]]]:
    """The sample's name, and JSON text by key for each scope and collection."""
    with _members(path) as members:
        roots = {parts[:-2] for parts in members if parts[-2:-1] == ("docs",)}
        if len(roots) != 1:
            raise FileError(
                f"{path} holds {len(roots)} folders of documents. A sample has exactly one, "
                "<name>/docs/, with a <key>.json file for each document."
            )
        root = roots.pop()
        manifest = (*root, _MANIFEST)
        documents = sorted(parts for parts in members if parts[:-1] == (*root, "docs"))
        _check_sizes(path, members)
        scoped = manifest in members
        keyspaces = _keyspaces(*_read(path, manifest, members)) if scoped else [_DEFAULT]
        sample: dict[tuple[str, str], dict[str, str]] = {keyspace: {} for keyspace in keyspaces}
        for parts in documents:
            name, body = _read(path, parts, members)
            keyspace, key = _DEFAULT, parts[-1][: -len(".json")]
            if scoped:
                scope, collection, key = [*key.split(".", 2), "", ""][:3]
                keyspace = scope, collection
                if not key or (keyspace not in sample and keyspace != _DEFAULT):
                    raise FileError(
                        f"{name}: the file's name must be <scope>.<collection>.<key>.json, "
                        f"with a collection that {_MANIFEST} lists."
                    )
            sample.setdefault(keyspace, {})[key] = body
    return root[-1] if root else path.resolve().name if path.is_dir() else path.stem, sample


@contextmanager
def _members(path: Path) -> Iterator[_Members]:
    """The JSON files inside, by their path's parts. Nothing is unpacked to disk."""
    try:
        if path.is_dir():
            yield _folder(path)
            return
        if path.stat().st_size > limits.SAMPLE_BYTES:
            raise _too_large(path)
        with zipfile.ZipFile(path) as archive:
            yield {
                parts: _Member(info.file_size, partial(_unzip, archive, info))
                for info in archive.infolist()
                if _wanted(parts := tuple(info.filename.replace("\\", "/").split("/")))
            }
    except (
        OSError,
        EOFError,
        RuntimeError,
        UnicodeError,
        ValueError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise FileError(f"Cannot read {path} as a sample zip or folder: {error}.") from None


def _unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    # zipfile bounds what it inflates only for these methods, and only when given a size.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it uses an unusual compression. Unpack it and load the folder")
    with archive.open(info) as file:
        return file.read(info.file_size + 1)


def _folder(path: Path) -> _Members:
    members: _Members = {}
    folders = [path] if (path / "docs").is_dir() else [each.parent for each in path.glob("*/docs")]
    for folder in folders:
        files = [entry.path for entry in os.scandir(folder / "docs") if entry.is_file()]
        for file in map(Path, [*files, *map(str, folder.glob(_MANIFEST))]):
            if _wanted(parts := file.parts[len(path.parts) :]):
                members[parts] = _Member(file.stat().st_size, partial(read_bytes, file))
    return members


def _wanted(parts: tuple[str, ...]) -> bool:
    """macOS adds a shadow of each file to the archives and drives that it writes."""
    shadow = "__MACOSX" in parts or parts[-1].startswith("._")
    return parts[-1].lower().endswith(".json") and not shadow


def _check_sizes(path: Path, members: _Members) -> None:
    sizes = [member.size for member in members.values()]
    if len(sizes) > limits.SAMPLE_DOCUMENTS or sum(sizes) > limits.SAMPLE_BYTES:
        raise _too_large(path)
    for parts, member in members.items():
        if member.size > limits.VALUE_BYTES:
            raise LimitError(f"{path.joinpath(*parts)} is over the 20 MiB limit of a document.")


def _too_large(path: Path) -> LimitError:
    return LimitError(
        f"{path} is over the limits of a sample: {limits.SAMPLE_DOCUMENTS:,} documents, and "
        f"{limits.SAMPLE_BYTES // limits.MIB:,} MiB when unpacked. Leave some documents out."
    )


def _read(path: Path, parts: tuple[str, ...], members: _Members) -> tuple[str, str]:
    """A member's name for messages, and its one JSON value as text."""
    name = f"{path}/{'/'.join(parts)}"
    text = decode(members[parts].read(), name)
    if (found := sum(1 for _ in json_rows(text, name, split_array=False))) != 1:
        raise FileError(f"{name} holds {found} JSON values. It must hold exactly one.")
    return name, text.strip()


def _keyspaces(name: str, manifest: str) -> list[tuple[str, str]]:
    try:
        return [
            (str(scope["name"]), str(collection["name"]))
            for scope in json.loads(manifest)["scopes"]
            if scope["name"] != "_system"
            for collection in scope.get("collections") or ()
        ]
    except (LookupError, TypeError):
        raise FileError(
            f'{name} must look like {{"scopes": [{{"name": …, "collections": [{{"name": …}}]}}]}}.'
        ) from None
