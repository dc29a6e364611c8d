"""The methods that open widgets, and the trial that the editor offers."""

from typing import TYPE_CHECKING, Any, cast

from evsim.data import values
from evsim.data.keyspace import Keyspace, KeyspaceLike
from evsim.data.store import Store
from evsim.errors import InvalidArgumentException
from evsim.eventing.http.messages import Response
from evsim.simulation.handle import Handle, Part, locked

if TYPE_CHECKING:
    from evsim.eventing.trial import Trial
    from evsim.simulation.function import Function
    from evsim.simulation.simulation import Simulation
    from evsim.views.selection import Keyspaces
    from evsim.widgets.dashboard import Dashboard
    from evsim.widgets.editor import Editor


class SimulationWidgets(Handle):
    def dashboard(self, keyspaces: "Keyspaces | None" = None) -> "Dashboard":
        """The clock, the live plot, counts and tabs, as a widget. `keyspaces` is as for `plot`."""
        from evsim.widgets.dashboard import Dashboard

        return Dashboard(cast("Simulation", self), keyspaces)


class FunctionWidgets(Part):
    def editor(self) -> "Editor":
        """The code, bindings, settings and lifecycle, as a widget."""
        from evsim.widgets.editor import Editor

        return Editor(cast("Function", self))

    @locked
    def trial(
        self,
        /,
        key: str,
        document: object = None,
        *,
        event: str = "update",
        keyspace: KeyspaceLike | None = None,
        fire_timers: bool = False,
        response: Response | None = None,
        **changes: Any,
    ) -> "Trial":
        """Run one event, and report its logs, writes and timers. The simulation is untouched.

        With no `document`, the stored one is used. `event` is "update", "delete" or "expire".
        `changes` are as for `edit`: give `code=` to try code that is not saved. Your own
        responders and pass-through endpoints are never called: `response` stands in for them,
        and is an empty JSON object by default. `keyspace` chooses within a wildcard source.
        """
        from evsim.eventing.trial import run_trial

        function = cast("Function", self)
        definition = function._edited(**changes)
        if not isinstance(response, Response | None):
            raise InvalidArgumentException("response is an evsim.Response(status, body).")
        wanted = definition.source if keyspace is None else self._keyspace(keyspace)
        stores = [s for s in self._stores(definition.source) if s.keyspace.overlaps(wanted)]
        if not stores:
            raise InvalidArgumentException(
                f"No collection of {definition.name}'s source matches "
                f"{wanted}. Choose one that exists within {definition.source}."
            )
        stores[0].check_key(key)
        store = next((store for store in stores if store.peek(key)), stores[0])
        body = None if document is None else values.encode(document)
        reply = Response(200, {}) if response is None else response
        return run_trial(
            function._function, definition, store, key, body, event, fire_timers, reply
        )

    def _stores(self, source: Keyspace) -> list[Store]:
        return [store for store in self._engine.cluster.stores() if store.keyspace.overlaps(source)]
