"""The expiry pager, which here also purges old tombstones."""

from typing import TYPE_CHECKING

from evsim.clock import Appointment, Rank
from evsim.recording import Table

if TYPE_CHECKING:
    from evsim.data.bucket import Bucket
    from evsim.data.store import Store


class Pager:
    """Runs at whole intervals from the bucket's creation, skipping runs with nothing to do."""

    def __init__(self, bucket: "Bucket", interval_ns: int | None) -> None:
        self._bucket = bucket
        self._clock = bucket.cluster.clock
        self.interval_ns = interval_ns
        self._origin_ns = self._clock.now_ns
        self._appointment: Appointment | None = None
        self.runs = Table("removed")  # Only those that removed something.

    def set_interval(self, interval_ns: int | None) -> None:
        """Change the interval, which restarts the countdown. None turns the pager off."""
        self.interval_ns = interval_ns
        self._origin_ns = self._clock.now_ns
        self.stop()
        self.run_from(self._clock.now_ns)

    def first_run_from(self, time_ns: int) -> int | None:
        if self.interval_ns is None:
            return None
        intervals = max(1, -((self._origin_ns - time_ns) // self.interval_ns))
        return self._origin_ns + intervals * self.interval_ns

    def run_from(self, time_ns: int) -> None:
        """Make sure that the first run at or after a time takes place."""
        if self._appointment is not None and self._appointment[0] <= time_ns:
            return
        run_ns = self.first_run_from(time_ns)
        if run_ns is not None and (self._appointment is None or run_ns < self._appointment[0]):
            self.stop()
            self._appointment = self._clock.schedule(run_ns, Rank.PAGER, self.run)

    def stop(self) -> None:
        self._clock.cancel(self._appointment)
        self._appointment = None

    def run(self) -> int:
        self.stop()
        removed = 0
        for store in self._bucket.stores():
            # A server's order is that of its hash tables, so do not suggest the order of expiry.
            expired = list(store.expiries.lapsed.values())
            removed += len(expired)
            while expired:
                store.reap(expired.pop(), "pager")
            self._purge(store)
        if removed:
            self.runs.add((self._clock.now_ns, removed), 0)
        return removed

    def _purge(self, store: "Store") -> None:
        bucket = self._bucket
        purge_ns = bucket.cluster.purge_interval_ns
        old = []
        for tombstone in store.tombstones.values():  # Oldest first; a CAS is a time.
            if tombstone.cas + purge_ns >= self._clock.now_ns:
                self.run_from(tombstone.cas + purge_ns + 1)
                break
            if tombstone.seqno < bucket.seqnos[tombstone.vbucket]:
                old.append(tombstone)
        for tombstone in old:
            del store.tombstones[tombstone.key]
            vbucket = tombstone.vbucket
            bucket.purge_seqnos[vbucket] = max(bucket.purge_seqnos[vbucket], tombstone.seqno)
