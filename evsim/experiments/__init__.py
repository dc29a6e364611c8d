"""Running a scenario many times: sweeps over parameters, and checks under disturbance."""
