"""Ninety days of the archival job, and a sweep on every core beside the same sweep on one."""

import io
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from time import perf_counter

import joblib

import evsim
from evsim.samples import archival

DAYS = 90
RUNS = 40


def peak_memory_mib() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def ninety_days() -> list[tuple[str, str]]:
    sim = evsim.Simulation()
    job = archival.deploy(sim, target_ttl="1d")
    workload = sim.workload(job.source, evsim.workloads.mix(), every="10s")
    memory = []
    started = perf_counter()
    for _ in range(3):
        sim.advance(f"{DAYS // 3}d")
        memory.append(f"{peak_memory_mib():.0f}")
    run_s = perf_counter() - started

    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    started = perf_counter()
    sim.plot().figure.savefig(io.BytesIO())
    return [
        (f"{DAYS} days, {workload.written:,} documents", f"{run_s:.1f} s"),
        ("Peak memory after each third of it", f"{', '.join(memory)} MiB"),
        ("Drawing its history", f"{perf_counter() - started:.2f} s"),
    ]


def scenario(sim: evsim.Simulation, documents: int) -> dict[str, int]:
    job = archival.deploy(sim)
    sim.workload(job.source, evsim.workloads.mix(count=documents), every="100ms")
    sim.advance("1d")
    return {"archived": job.target.count()}


def timed_sweep(documents: int, runs: int, n_jobs: int) -> float:
    started = perf_counter()
    frame = evsim.sweep(scenario, documents=documents, seeds=runs, n_jobs=n_jobs, progress=False)
    assert (frame["archived"] == documents).all()
    return perf_counter() - started


def sweeps() -> list[tuple[str, str]]:
    timed_sweep(100, 1, 1)
    documents = round(30_000 / timed_sweep(30_000, 1, 1))  # About a second's worth.
    serial_s, parallel_s = (timed_sweep(documents, RUNS, n_jobs) for n_jobs in (1, -1))
    return [
        (f"A sweep of {RUNS} runs, in one process", f"{serial_s:.1f} s"),
        (
            f"The same on {joblib.cpu_count()} cores, starting the workers included",
            f"{parallel_s:.1f} s: {parallel_s / serial_s:.2f} of that",
        ),
    ]


def main() -> None:
    # A process of its own, so that its peak memory is its own.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        rows = pool.submit(ninety_days).result()
    print("| Experiment | Result |\n|---|---|")
    for name, result in [*rows, *sweeps()]:
        print(f"| {name} | {result} |")


if __name__ == "__main__":
    main()
