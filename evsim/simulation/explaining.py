"""The methods that say what happened, and what went wrong. `evsim.diagnoses` does the work."""

from evsim.simulation.handle import Handle


class SimulationExplaining(Handle):
    pass
