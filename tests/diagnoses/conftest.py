import pytest

import evsim


@pytest.fixture
def sim():
    with evsim.Simulation() as simulation:
        yield simulation


@pytest.fixture
def source(sim):
    return sim.create_collection("bulk.data.source")


@pytest.fixture
def target(sim):
    return sim.create_collection("bulk.data.target")


@pytest.fixture
def deploy(sim, source, target):
    """Deploys code with `src`, `tgt` and `api` bound."""

    def deploy(code, name="f", bindings=None, **settings):
        usual = {
            "src": evsim.ReadWrite(source),
            "tgt": evsim.ReadWrite(target),
            "api": evsim.Url("https://api.example"),
        }
        function = sim.create_function(name, code, source, bindings=bindings or usual, **settings)
        function.deploy()
        return function

    return deploy


@pytest.fixture
def only(sim):
    """Settles, and gives the one finding, which must have this code."""

    def only(code):
        sim.settle()
        findings = sim.diagnose()
        assert findings.codes == [code], findings
        return findings[0]

    return only


@pytest.fixture
def found(sim):
    """Settles, and gives the codes found."""

    def found():
        sim.settle()
        return sim.diagnose().codes

    return found
