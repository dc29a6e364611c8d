"""SQL++: how a cascade grows, what a scan costs, and the wait for a first query."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from time import process_time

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


def cascade(count: int) -> float:
    """Delete `count` users, whose handler deletes their ten transactions each."""
    sim = evsim.Simulation()
    users, transactions = sim.create_collection("users"), sim.create_collection("transactions")
    users.upsert_multi({str(n): {} for n in range(count)})
    transactions.upsert_multi({f"t{n}": {"user_id": n % count} for n in range(count * 10)})
    sim.create_function("cascade", CASCADE, source=users).deploy()
    sim.settle()
    elapsed = cpu_seconds(lambda: (sim.query("DELETE FROM users"), sim.settle()))
    assert transactions.item_count == 0
    return elapsed


def cpu_seconds(job: Callable[[], object]) -> float:
    start = process_time()
    job()
    return process_time() - start


def scans(count: int) -> Iterator[tuple[str, float, float]]:
    """Filters that no index can answer, and the same as loops over the JSON text."""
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
    del documents

    def loop(least: int, result: str) -> list[object]:
        found, keys, bodies = [], result == "META().id", result == "orders"
        for key, text in texts.items():
            order = orjson.loads(text)
            if order["total"] >= least and order["state"] != "void":
                if keys or bodies:
                    found.append(key if keys else order)
                else:
                    found.append({"total": order["total"], "state": order["state"]})
        return found

    for name, result, least, paging in [
        ("keys of 5%", "META().id", 950, ""),
        ("keys of 5%, under a LIMIT never reached", "META().id", 950, f"LIMIT {count}"),
        ("keys of 70%", "META().id", 300, ""),
        ("keys of all", "META().id", 0, ""),
        ("two members of 70%", "total, state", 300, ""),
        ("bodies of 5%", "orders", 950, ""),
        ("bodies of 70%", "orders", 300, ""),
    ]:
        where = f"total >= {least} AND state != 'void'"
        raw = "" if "," in result else "RAW"
        query = partial(sim.query, f"SELECT {raw} {result} FROM orders WHERE {where} {paging}")
        by_hand = partial(loop, least, result)
        assert len(query()) == len(by_hand())
        pairs = [(cpu_seconds(query), cpu_seconds(by_hand)) for _ in range(ROUNDS * 2)]
        yield name, min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)


def first_query() -> float:
    return float(subprocess.check_output([sys.executable, "-c", FIRST_QUERY]))


def main() -> None:
    small, large = (min(cascade(count) for _ in range(ROUNDS)) for count in (1_000, 10_000))
    first = min(first_query() for _ in range(ROUNDS))
    rows = [
        ("Cascade of 10,000 users against 1,000", large, small, "under 15"),
        *(
            (f"Scan of 100,000 documents against an orjson loop: {name}", query, loop, "3 at most")
            for name, query, loop in scans(100_000)
        ),
        ("First query in a process against 0.3 s", first, 0.3, "under 1"),
    ]
    print("| Job | Seconds | Against | Ratio | Target |\n|---|---|---|---|---|")
    for job, taken, against, target in rows:
        print(f"| {job} | {taken:.3f} | {against:.3f} | {taken / against:.1f} | {target} |")


if __name__ == "__main__":
    main()
