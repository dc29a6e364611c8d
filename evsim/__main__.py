from evsim.cli import app

app(prog_name="evsim")
