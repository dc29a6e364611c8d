"""The methods that give tables, figures and HTML. `evsim.views` does the work."""

from typing import TYPE_CHECKING

from evsim.simulation.handle import Handle, Part, locked

if TYPE_CHECKING:
    import pandas as pd

    from evsim.data.store import Store
    from evsim.eventing.function import Function


class SimulationViews(Handle):
    @locked
    def http_calls(self) -> "pd.DataFrame":
        """Every `curl()` call, with credentials masked."""
        return self._engine.endpoints.calls.to_frame()


class CollectionViews(Part):
    def _live(self) -> "Store":
        raise NotImplementedError


class FunctionViews(Part):
    _function: "Function"

    @locked
    def logs(self) -> "pd.DataFrame":
        """The application log: `time`, `message`."""
        return self._function.logs.to_frame()

    @locked
    def errors(self) -> "pd.DataFrame":
        """Uncaught exceptions and timeouts: `time`, `key`, `line`, `message`."""
        return self._function.errors.to_frame().astype({"line": "Int64"})
