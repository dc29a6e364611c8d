"""How long the dashboard takes to redraw after Step, with each tab open.

The time is the kernel's: drawing the plot, encoding it, and making the tables. The simulation's
own work in the step is timed apart, since it depends on the handlers and not on the dashboard.
"""

from statistics import median
from time import perf_counter

import evsim
from evsim.samples import archival

SIZES = (2_000, 200_000)
STEPS = 15
TABS = ("Editor", "Logs", "Errors", "Timers", "Documents", "Query", "Diagnose")


def measure(documents: int) -> dict[str, list[float]]:
    """Milliseconds for each step, and for the redraw after it under each tab."""
    sim = evsim.Simulation()
    source = archival.deploy(sim, ttl="2h").source
    orders = ((f"order::{n}", {"total": n}) for n in range(documents))
    sim.workload(source, orders, every=3600 / documents)
    sim.advance("1h")  # Every document is stored, and has a pending timer.
    dashboard = sim.dashboard()
    times: dict[str, list[float]] = {"step": []}
    for tab in TABS:
        dashboard.open_tab(tab)
        for _ in range(STEPS):
            began = perf_counter()
            sim.step()
            stepped = perf_counter()
            dashboard.refresh()
            times["step"].append((stepped - began) * 1000)
            times.setdefault(tab, []).append((perf_counter() - stepped) * 1000)
    dashboard.close()
    return times


def main() -> None:
    results = [measure(size) for size in SIZES]
    print(f"| Median (slowest), ms | {' | '.join(f'{size:,} documents' for size in SIZES)} |")
    print("|---|" + "---:|" * len(SIZES))
    for name in (*TABS, "step"):
        cells = (f"{median(times[name]):.1f} ({max(times[name]):.0f})" for times in results)
        label = "The step itself" if name == "step" else f"Redraw, {name} tab open"
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
