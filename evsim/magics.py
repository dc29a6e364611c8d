"""`%load_ext evsim`: cells of JavaScript and of SQL++."""

import keyword
from functools import partial
from typing import Any

from evsim.errors import InvalidArgumentException
from evsim.simulation import Function, Simulation
from evsim.simulation.query import QueryResult

Namespace = dict[str, Any]


def handler(namespace: Namespace, line: str, cell: str) -> Function | None:
    """`%%handler name` puts the cell's JavaScript, as text, in the Python variable `name`.

    If that variable holds a Function, the code is applied to it instead, by pause and resume.
    """
    name = _variable(line.strip(), "%%handler name")
    existing = namespace.get(name)
    if isinstance(existing, Function):
        existing.apply(cell)
        return existing
    namespace[name] = cell
    return None


def sqlpp(namespace: Namespace, line: str, cell: str) -> QueryResult:
    """`%%sqlpp [simulation] [-o variable]` runs the cell. `$name` is the Python variable `name`.

    The simulation need not be named if there is only one, or if it is called `sim`.
    """
    from evsim.sqlpp import inspect

    usage = "%%sqlpp [simulation] [-o variable]"
    words, output = line.split(), None
    if "-o" in words[:-1]:
        words.pop(place := words.index("-o"))
        output = _variable(words.pop(place), usage)
    simulation = _simulation(namespace, _variable(" ".join(words), usage) if words else None)
    wanted = inspect(cell).parameters
    if missing := [name for name in wanted if name not in namespace]:
        raise InvalidArgumentException(
            f"${missing[0]} stands for the Python variable {missing[0]}. Define it first."
        )
    result = simulation.query(cell, **{name: namespace[name] for name in wanted})
    if output is not None:
        namespace[output] = result
    return result


def load_ipython_extension(shell: Any) -> None:
    for magic in (handler, sqlpp):
        bound: Any = partial(magic, shell.user_ns)
        bound.__doc__ = magic.__doc__
        shell.register_magic_function(bound, "cell", magic.__name__)


def _variable(name: str, usage: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InvalidArgumentException(
            f"{name!r:.80} is not a Python variable's name. Start the cell with: {usage}"
        )
    return name


def _simulation(namespace: Namespace, name: str | None) -> Simulation:
    # IPython keeps past results under names that start with an underscore.
    found = {
        variable: value
        for variable, value in namespace.items()
        if isinstance(value, Simulation) and (variable == name or not variable.startswith("_"))
    }
    if name is None and len(set(found.values())) == 1:
        return next(iter(found.values()))
    if (name or "sim") in found:
        return found[name or "sim"]
    raise InvalidArgumentException(
        f"Say which simulation to query: %%sqlpp {' or '.join(found)}."
        if found
        else "There is no simulation to query. Make one: sim = evsim.Simulation()."
    )
