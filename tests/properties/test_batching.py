"""Batches, queued writes and documents sent ahead must never show."""

import pytest

from .effort import EFFORT
from .scenarios import simulate


@pytest.mark.parametrize("seed", range(40 * EFFORT))
def test_batches_of_one_give_the_same_run(seed):
    singly, batched = simulate(seed, batch_size=1), simulate(seed)
    assert singly.keys() == batched.keys()
    for name, rows in singly.items():
        assert batched[name] == rows, name
