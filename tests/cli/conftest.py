import pytest
from typer.testing import CliRunner

from evsim.cli import app


@pytest.fixture
def evsim_command(tmp_path, monkeypatch):
    """Runs in an empty folder, and lets a traceback fail the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)
