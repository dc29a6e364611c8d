"""How hard the properties are tried. EVSIM_EFFORT=50 runs fifty times the cases."""

import os

from hypothesis import HealthCheck, settings

EFFORT = int(os.environ.get("EVSIM_EFFORT", "1"))


def tries(examples, **options):
    return settings(
        max_examples=examples * EFFORT,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        **options,
    )
