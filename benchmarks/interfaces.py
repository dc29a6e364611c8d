"""Each way in, at two sizes, to show any corner whose cost grows faster than its input."""

import contextlib
import gc
import io
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import matplotlib
from jobs import ARCHIVAL, airport, deployed

import evsim

SIZES = (5_000, 50_000)
COPY = "function OnUpdate(doc, meta) { tgt[meta.id] = doc; }"
CASES = {}


def case(name):
    """A case sets up for a number of documents, and returns what is to be timed."""
    return lambda prepare: CASES.setdefault(name, prepare)


def filled(count, code=COPY, max_ttl=None, document=airport):
    sim, source, target, fn = deployed(code, max_ttl)
    source.upsert_multi(map(document, range(count)))
    return sim, source, target, fn


def archived(count):
    sim, source, _, fn = deployed(ARCHIVAL, "10m")
    sim.workload(source, map(airport, range(count)), every=300 / count)
    sim.advance("6m")
    return sim, source, fn


for name, call in {
    "`upsert`, overwriting": lambda docs, key, value: docs.upsert(key, value),
    "`upsert` with an expiry": lambda docs, key, value: docs.upsert(key, value, expiry="1h"),
    "`get`": lambda docs, key, _: docs.get(key),
    "`remove`": lambda docs, key, _: docs.remove(key),
    "`mutate_in`": lambda docs, key, _: docs.mutate_in(key, [evsim.subdocument.increment("id")]),
}.items():

    @case(name)
    def _(count, call=call):
        source, pairs = filled(count)[1], list(map(airport, range(count)))
        return lambda: all(call(source, key, value) for key, value in pairs)


@case("`upsert_multi`")
def _(count):
    source, pairs = deployed(COPY)[1], dict(map(airport, range(count)))
    return lambda: source.upsert_multi(pairs)


@case("`load`, JSON lines")
def _(count):
    filled(count)[1].save("documents.jsonl")
    return lambda: deployed(COPY)[1].load("documents.jsonl")


@case("Copying")
def _(count):
    return filled(count)[0].settle


@case("Copying, non-ASCII text")
def _(count):
    return filled(count, document=lambda n: (f"空港{n}", {"name": "Zürich 空港 😀" * 8}))[0].settle


@case("Copying, code that keeps state")
def _(count):
    return filled(count, COPY.replace("tgt[", "globalThis.last = doc; tgt["))[0].settle


@case("Copying, code that makes promises")
def _(count):
    return filled(count, COPY.replace("tgt[", "Promise.resolve(); tgt["))[0].settle


@case("A handler that always throws")
def _(count):
    return filled(count, "function OnUpdate(doc) { doc.no.such; }")[0].settle


@case("A chain of three Functions")
def _(count):
    sim, _, link, _ = filled(count)
    for name in ("second", "third"):
        source, link = link, sim.create_collection(f"bulk.data.{name}")
        sim.create_function(name, COPY, source, bindings={"tgt": evsim.ReadWrite(link)}).deploy()
    return sim.settle


@case("Timers whose callbacks set another")
def _(count):
    code = """
    function OnUpdate(doc, meta) { createTimer(First, new Date(), meta.id, meta.id); }
    function First(key) { createTimer(Second, new Date(), key); }
    function Second() {}"""
    sim = filled(count, code)[0]
    return lambda: sim.advance("1m")


@case("Pause and resume with a backlog")
def _(count):
    sim, _, _, fn = filled(count)
    return lambda: (fn.pause(), fn.resume(), sim.settle())


@case("The capacity model")
def _(count):
    sim, _, _, fn = filled(count)
    fn.cost = "1ms"
    return lambda: sim.advance("1h")


@case("The pager, all due")
def _(count):
    sim = filled(count, max_ttl="1m")[0]
    sim.advance("2m")
    return sim.run_pager


@case("The pager, 1% due in each of 100 runs")
def _(count):
    sim, source, _, fn = deployed(COPY)
    fn.undeploy()
    for key, value in map(airport, range(count)):
        source.upsert(key, value, expiry=600 * (value["id"] % 100) + 1)
    return lambda: sim.advance("1d")


@case("`advance` with nothing due, as many times")
def _(count):
    sim = archived(100)[0]
    return lambda: [sim.advance("1us") for _ in range(count)]


@case("`to_frame`")
def _(count):
    return filled(count)[1].to_frame


@case("`timers`")
def _(count):
    return archived(count)[2].timers


@case("The metadata's `keys`")
def _(count):
    return archived(count)[0].collection("rr100.eventing.metadata").keys


@case("`history`")
def _(count):
    return archived(count)[0].history


@case("`plot`, saved as PNG")
def _(count):
    sim = archived(count)[0]
    return lambda: sim.plot().figure.savefig(io.BytesIO())


@case("`explain` and `diagnose`")
def _(count):
    sim = archived(count)[0]
    return lambda: (sim.explain("airport_1"), sim.diagnose())


@case("`check`, on a tenth as many")
def _(count):
    def scenario(sim):
        job = evsim.samples.archival.deploy(sim)
        sim.workload(job.source, map(airport, range(count // 10)), every="1s")
        sim.advance("2h")

    return lambda: evsim.check(scenario, seeds=1)


@case("`evsim run`, as a process")
def _(count):
    _, source, _, fn = filled(count)
    source.save("documents.jsonl")
    fn.export("function.json")
    command = [sys.executable, "-m", "evsim", "run", "function.json", "--load", "documents.jsonl"]
    return lambda: subprocess.run(command, check=True, capture_output=True)


def milliseconds(prepare, count):
    timed = prepare(count)
    gc.collect()
    began = perf_counter()
    timed()
    return (perf_counter() - began) * 1e3


def main():
    matplotlib.use("agg")
    small, large = SIZES
    print(f"| Work | {small:,} documents, ms | {large:,}, ms | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(Path(folder)):
        for name, prepare in CASES.items():
            milliseconds(prepare, 100)  # Imports and the like are paid for once.
            few, many = (min(milliseconds(prepare, n) for _ in range(2)) for n in SIZES)
            print(f"| {name} | {few:,.1f} | {many:,.1f} | {many / few:.1f} |")


if __name__ == "__main__":
    main()
