import matplotlib
import pytest
from matplotlib import pyplot

import evsim

matplotlib.use("agg")

ARCHIVE = """
function OnUpdate(doc, meta) {
    createTimer(Copy, new Date((meta.expiration - 120) * 1000), meta.id, {key: meta.id});
}
function Copy(context) { tgt[context.key] = src[context.key]; }
"""


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def sim():
    with evsim.Simulation() as simulation:
        yield simulation


@pytest.fixture
def source(sim):
    return sim.create_collection("bulk.data.source", max_ttl="10m")


@pytest.fixture
def archive(sim, source):
    target = sim.create_collection("bulk.data.target")
    bindings = {"src": evsim.Read(source), "tgt": evsim.ReadWrite(target)}
    function = sim.create_function("archive", ARCHIVE, source, bindings=bindings)
    function.deploy()
    return function


@pytest.fixture
def archived(sim, source, archive):
    """100 documents written at 1m, copied at 9m06s, expired at 11m01s and paged out at 20m."""
    sim.advance("1m")
    source.upsert_multi({f"k{n}": {"n": n} for n in range(100)})
    sim.advance("24m")
    return archive
