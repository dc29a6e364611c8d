import json
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
run = runpy.run_path(str(ROOT / "tools" / "run_notebooks.py"))["run"]
each_notebook = pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)


@each_notebook
def test_runs_from_top_to_bottom_with_no_warning_and_leaves_no_file(path, tmp_path):
    notebook = run(path, tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [o.text for o in outputs if o.get("name") == "stderr" and "Warning" in o.text] == []
    assert list(tmp_path.iterdir()) == []


@each_notebook
def test_is_saved_for_readers_without_a_kernel(path):
    saved = path.read_text(encoding="utf-8")
    notebook = json.loads(saved)
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert any("assert " in line for cell in cells for line in cell["source"])
    assert "?" in "".join(notebook["cells"][0]["source"]), "It should open with a question."
    assert not any("execution" in cell["metadata"] for cell in cells)
    assert re.findall(r"vnd\.jupyter\.widget|site-packages|[ \"']/(?:home|tmp|Users)/", saved) == []
