"""What `sim.workload` writes, when, and with which TTL. See docs/experiments.md."""

from evsim.workloads.arrivals import bursts, daily, poisson
from evsim.workloads.changes import Remove, Write
from evsim.workloads.distributions import choice, exponential, uniform
from evsim.workloads.mixing import mix
from evsim.workloads.replaying import replay

__all__ = [
    "Remove",
    "Write",
    "bursts",
    "choice",
    "daily",
    "exponential",
    "mix",
    "poisson",
    "replay",
    "uniform",
]
