"""The methods that say what happened, and what went wrong. `evsim.diagnoses` does the work."""

from typing import TYPE_CHECKING

from evsim import limits
from evsim.data.keyspace import KeyspaceLike
from evsim.errors import InvalidArgumentException, LimitError
from evsim.simulation.handle import Handle, locked

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from evsim.diagnoses.life import Life
    from evsim.views.findings import Findings


class SimulationExplaining(Handle):
    @locked
    def diagnose(self) -> "Findings":
        """The mistakes that a server would keep quiet about, each with its mend, gravest first."""
        from evsim.diagnoses import diagnose
        from evsim.views.findings import Findings

        return Findings(diagnose(self._engine))

    @locked
    def explain(self, key: str, keyspace: KeyspaceLike | None = None) -> "pd.DataFrame":
        """A key's life, past and coming: `time`, `keyspace`, `key`, `event`, `by`, `detail`.

        It covers every keyspace, or the one given, and what the key's events did to other keys.
        `attrs["notes"]`, shown under the table, says what was not kept.
        """
        from evsim.views.explanation import explanation

        return explanation(self._life(key, keyspace))

    @locked
    def plot_life(
        self, key: str, keyspace: KeyspaceLike | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw what `explain` lists, with a lane for each keyspace and each Function."""
        from evsim.views.explanation_plot import plot_life

        return plot_life(self._engine, self._life(key, keyspace), ax)

    @locked
    def follow(self, *keys: str) -> None:
        """Trace these keys from now on, however many others there are, even with `trace=False`."""
        trace = self._engine.cluster.trace
        new = {key for key in map(_checked, keys) if key not in trace.followed_from_ns}
        if len(trace.followed_from_ns) + len(new) > limits.TRACED_KEYS:
            raise LimitError(
                f"A simulation follows {limits.TRACED_KEYS:,} keys at most. Follow a few examples."
            )
        for key in keys:
            trace.follow(key)

    def _life(self, key: str, keyspace: KeyspaceLike | None) -> "Life":
        from evsim.diagnoses.life import life_of

        cluster, path = self._engine.cluster, None
        if keyspace is not None:
            wanted = self._keyspace(keyspace)
            dropped = any(store.keyspace == wanted for store in cluster.dropped_stores)
            path = wanted.path if dropped else cluster.store(wanted).path
        return life_of(self._engine, _checked(key), path)


def _checked(key: str) -> str:
    if not (isinstance(key, str) and 0 < len(key) <= limits.DEFAULT_COLLECTION_KEY_BYTES):
        raise InvalidArgumentException(
            f"A key is text of 1 to {limits.DEFAULT_COLLECTION_KEY_BYTES} bytes, not {key!r:.80}. "
            "Give one key, or to follow several, write sim.follow(*keys)."
        )
    return key
