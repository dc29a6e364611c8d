"""The methods that open widgets. `evsim.widgets` does the work."""

from evsim.simulation.handle import Handle, Part


class SimulationWidgets(Handle):
    pass


class FunctionWidgets(Part):
    pass
