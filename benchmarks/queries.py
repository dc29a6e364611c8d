"""SQL++: how a cascade grows, what a scan costs, and the wait for a first query."""

import json
import subprocess
import sys
from collections.abc import Callable
from time import perf_counter

import orjson

import evsim

ROUNDS = 3
CASCADE = """
function OnDelete(meta, options) {
    var id = meta.id;
    DELETE FROM transactions WHERE user_id = TONUMBER($id);
}
"""
FIRST_QUERY = """
from time import perf_counter
import evsim
sim = evsim.Simulation()
sim.create_collection("t").upsert("k", {"name": "A"})
start = perf_counter()
assert sim.query("SELECT RAW LOWER(name) FROM t WHERE name = 'A'").rows == ["a"]
print(perf_counter() - start)
"""


def seconds(job: Callable[[], object]) -> float:
    start = perf_counter()
    job()
    return perf_counter() - start


def cascade(count: int) -> float:
    """Delete `count` users, whose handler deletes their ten transactions each."""
    sim = evsim.Simulation()
    users, transactions = sim.create_collection("users"), sim.create_collection("transactions")
    users.upsert_multi({str(n): {} for n in range(count)})
    transactions.upsert_multi({f"t{n}": {"user_id": n % count} for n in range(count * 10)})
    sim.create_function("cascade", CASCADE, source=users).deploy()
    sim.settle()
    elapsed = seconds(lambda: (sim.query("DELETE FROM users"), sim.settle()))
    assert transactions.item_count == 0
    return elapsed


def scans(count: int) -> tuple[float, float]:
    """A filter that no index can answer, and the same as a loop over the JSON text."""
    documents = {
        f"order:{n * 2654435761 % 2**32:08x}": {
            "total": n * 7919 % 1000,
            "state": "paid",
            "lines": [n, n + 1],
            "note": "x" * 40,
        }
        for n in range(count)
    }
    texts = {key: json.dumps(value, separators=(",", ":")) for key, value in documents.items()}
    sim = evsim.Simulation()
    sim.create_collection("orders").upsert_multi(documents)

    def query() -> list[str]:
        return sim.query(
            "SELECT RAW META().id FROM orders WHERE total > 950 AND state != 'void'"
        ).rows

    def loop() -> list[str]:
        found = []
        for key, text in texts.items():
            order = orjson.loads(text)
            if order["total"] > 950 and order["state"] != "void":
                found.append(key)
        return found

    assert query() == sorted(loop())
    pairs = [(seconds(query), seconds(loop)) for _ in range(ROUNDS * 2)]
    return min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)


def first_query() -> float:
    return float(subprocess.check_output([sys.executable, "-c", FIRST_QUERY]))


def main() -> None:
    small, large = (min(cascade(count) for _ in range(ROUNDS)) for count in (1_000, 10_000))
    query, loop = scans(100_000)
    first = min(first_query() for _ in range(ROUNDS))
    rows = [
        ("Cascade of 10,000 users against 1,000", large, small, "under 15"),
        ("Scan of 100,000 documents against an orjson loop", query, loop, "3 at most"),
        ("First query in a process against 0.3 s", first, 0.3, "under 1"),
    ]
    print("| Job | Seconds | Against | Ratio | Target |\n|---|---|---|---|---|")
    for job, taken, against, target in rows:
        print(f"| {job} | {taken:.3f} | {against:.3f} | {taken / against:.1f} | {target} |")


if __name__ == "__main__":
    main()
