"""One seed gives one history."""

import os
import subprocess
import sys

import pytest

from . import scenarios
from .effort import EFFORT

SEEDS = range(12 * EFFORT)


@pytest.fixture(scope="module")
def digests():
    return [scenarios.digest(seed) for seed in SEEDS]


@pytest.mark.parametrize(
    ("hash_seed", "zone", "locale"),
    [("1", "Asia/Kathmandu", "de_DE.UTF-8"), ("2", "EST5EDT", "tr_TR.UTF-8"), ("3", "NZ", "C")],
)
def test_another_process_gives_the_same_history(digests, hash_seed, zone, locale):
    host = {"PYTHONHASHSEED": hash_seed, "TZ": zone, "LC_ALL": locale, "LANG": locale}
    printed = subprocess.run(
        [sys.executable, scenarios.__file__, *map(str, SEEDS)],
        env=os.environ | host,
        capture_output=True,
        text=True,
        check=True,
    )
    assert printed.stdout.split() == digests
    assert len(set(digests)) == len(SEEDS)
