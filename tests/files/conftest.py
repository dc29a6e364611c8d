import pytest

import evsim


@pytest.fixture
def sim():
    return evsim.Simulation()


@pytest.fixture
def collection(sim):
    return sim.create_collection("shop.data.orders")


@pytest.fixture
def contents():
    return lambda collection: {key: collection.peek(key) for key in collection.keys()}  # noqa: SIM118


@pytest.fixture
def file(tmp_path):
    def write(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write
