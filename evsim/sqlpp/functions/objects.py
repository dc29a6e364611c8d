"""Objects."""

import re
from collections.abc import Callable, Iterator

from evsim.sqlpp import patterns, routes
from evsim.sqlpp.functions.registry import function
from evsim.sqlpp.run import Run, unsupported
from evsim.sqlpp.values import (
    CONTAINERS,
    MISSING,
    Value,
    distinct,
    equals,
    members,
    truth,
)

Object = dict[str, Value]

function("OBJECT_LENGTH", "object", shallow=True)(len)
function("OBJECT_NAMES", "object")(sorted)
function("OBJECT_VALUES OBJECT_INNER_VALUES", "object")(
    lambda source: [value for _, value in members(source)]
)


@function("OBJECT_PAIRS OBJECT_INNER_PAIRS", "object")
def pairs(source: Object) -> list[Object]:
    return [{"name": name, "val": value} for name, value in members(source)]


@function("OBJECT_CONCAT", "object object+")
def concatenate(*sources: Object) -> Object:
    return {name: value for source in sources for name, value in source.items()}


@function("OBJECT_REMOVE", "object string+")
def remove(source: Object, *names: str) -> Object:
    unwanted = set(names)
    return {name: value for name, value in source.items() if name not in unwanted}


@function("OBJECT_PUT", "object string any")
def put(source: Object, name: str, value: Value) -> Object:
    return remove(source, name) if value is MISSING else source | {name: value}


@function("OBJECT_ADD", "object string any")
def add(source: Object, name: str, value: Value) -> Object:
    return source if name in source else put(source, name, value)


@function("OBJECT_RENAME", "object string string")
def rename(source: Object, old: str, new: str) -> Object:
    return put(remove(source, old), new, source[old]) if old in source else source


@function("OBJECT_REPLACE", "object valued any")
def replace(source: Object, old: Value, new: Value) -> Object:
    changed = {name: new if equals(value, old) else value for name, value in source.items()}
    return {name: value for name, value in changed.items() if value is not MISSING}


@function("OBJECT_UNWRAP", "object", shallow=True)
def unwrap(source: Object) -> Value:
    return next(iter(source.values())) if len(source) == 1 else None


@function("OBJECT_FIELD", "object string", run=True)
def at_path(run: Run, source: Object, path: str) -> Value:
    run.spend(len(path))
    found = routes.parse(path)
    return routes.follow(source, found[0]) if len(found) == 1 else None


def _settings(
    run: Run, options: Object | None, **defaults: bool
) -> tuple[Object, Callable[[str], bool]]:
    """The options, and the test of a path that they describe."""
    settings: Object = {"pattern": "", "regex": True, "arraysubscript": True, **defaults}
    for name, value in (options or {}).items():
        if name not in (*settings, "composites", "unique"):
            raise unsupported(f"The option {name!r:.60}")
        settings[name] = truth(value) if name != "pattern" else value
    pattern = settings["pattern"]
    if type(pattern) is not str or not pattern:
        return settings, lambda path: True
    if settings["regex"]:
        return settings, lambda path: patterns.search(run, path, pattern) is not None
    return settings, lambda path: pattern in path


def _children(
    run: Run, path: str, value: Value, settings: Object
) -> list[tuple[str, Value, Value]]:
    """The path, step and value of each member."""
    found = []
    for step, member in members(value):
        if type(step) is int:
            inner = f"{path}[{step if settings['arraysubscript'] else '*'}]"
        else:
            name = "`" + step.replace("`", "``") + "`" if re.search(r"[ .\[\]`]", step) else step
            inner = f"{path}.{name}" if path else name
        found.append((run.weigh(inner), step, member))
    return found


def _walk(run: Run, source: Value, settings: Object) -> Iterator[tuple[str, Value, Value]]:
    waiting = _children(run, "", source, settings)[::-1]
    while waiting:
        path, step, value = waiting.pop()
        if settings["composites"] or type(value) not in CONTAINERS or not value:
            yield path, step, value
        waiting += _children(run, path, value, settings)[::-1]


@function("OBJECT_PATHS", "valued object?", run=True)
def paths(run: Run, source: Value, options: Object | None = None) -> list[str] | None:
    if type(source) not in CONTAINERS:
        return None
    settings, wanted = _settings(run, options, composites=True, unique=True)
    found = sorted(
        path
        for path, step, value in _walk(run, source, settings)
        if (type(step) is str or type(value) not in CONTAINERS) and wanted(path)
    )
    return distinct(found) if settings["unique"] else found


@function("OBJECT_PAIRS_NESTED", "valued object?", run=True)
def nested_pairs(run: Run, source: Value, options: Object | None = None) -> list[Object] | None:
    if type(source) not in CONTAINERS:
        return None
    settings, wanted = _settings(run, options, composites=False)
    found = sorted(_walk(run, source, settings), key=lambda entry: entry[0])
    return [{"name": path, "val": value} for path, _, value in found if wanted(path)]


@function("OBJECT_FILTER", "valued object?", run=True)
def keep_paths(run: Run, source: Value, options: Object | None = None) -> Value:
    if type(source) not in CONTAINERS:
        return None
    settings, wanted = _settings(run, options, composites=True)

    def prune(path: str, value: Value) -> Value:
        kept = {}
        for inner, step, member in _children(run, path, value, settings):
            composite = type(member) in CONTAINERS
            if (settings["composites"] or not composite) and wanted(inner):
                kept[step] = member
            elif composite and (rest := prune(inner, member)):
                kept[step] = rest
        return kept if type(value) is dict else list(kept.values())

    return prune("", source) or None
