import pytest

import evsim

CREW = {
    "ada": {"name": "Ada", "ship": "dawn", "pay": 30, "skills": ["maps", "knots"]},
    "bo": {"name": "Bo", "ship": "dawn", "pay": 10, "skills": []},
    "cy": {"name": "Cy", "ship": "dusk", "pay": 20, "skills": ["maps"]},
    "di": {"name": "Di", "ship": None, "pay": 20},
}
SHIPS = {
    "dawn": {"masts": 3, "crew": ["ada", "bo", "nobody"]},
    "dusk": {"masts": 1, "crew": ["cy"]},
    "noon": {"masts": 2},
}


@pytest.fixture
def sim():
    return evsim.Simulation()


@pytest.fixture
def fleet(sim):
    sim.create_collection("crew").upsert_multi(CREW)
    sim.create_collection("ships").upsert_multi(SHIPS)
    return sim
