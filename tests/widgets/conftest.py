import pytest
from ipywidgets import Widget

import evsim
from evsim.samples import archival


@pytest.fixture
def sim():
    with evsim.Simulation() as simulation:
        yield simulation
        Widget.close_all()


@pytest.fixture
def job(sim):
    """The archival Function, with a timer pending for each of three documents."""
    job = archival.deploy(sim)
    job.source.upsert_multi({key: {"name": key} for key in "abc"})
    sim.settle()
    return job
