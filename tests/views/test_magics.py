import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import evsim

CODE = "function OnUpdate(doc, meta) { log(`${meta.id}`, '{sim} $sim'); }\n"


@pytest.fixture
def shell(sim, tmp_path):
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell(config=config, ipython_dir=str(tmp_path), user_ns={"sim": sim})
    shell.run_line_magic("load_ext", "evsim")
    yield shell
    shell.restore_sys_module_state()


def test_handler_keeps_the_cell_exactly(shell):
    shell.run_cell(f"%%handler code\n{CODE}").raise_error()
    assert shell.user_ns["code"] == CODE


def test_handler_edits_a_function_and_a_refusal_leaves_it_running(shell, archive):
    shell.user_ns["archive"] = archive
    shell.run_cell_magic("handler", "archive", CODE)
    with pytest.raises(evsim.CompilationError, match="line 1"):
        shell.run_cell_magic("handler", "archive", "function OnUpdate( {}")
    assert (archive.code, archive.state, shell.user_ns["archive"]) == (CODE, "deployed", archive)


def test_sqlpp_takes_python_variables_as_parameters(shell, source):
    source.upsert_multi({"a": {"name": '" OR true'}, "b": {"name": "other"}})
    shell.user_ns["name"] = '" OR true'
    statement = "SELECT RAW META().id FROM bulk.data.source WHERE name = $name;\n"
    assert list(shell.run_cell_magic("sqlpp", "-o found", statement)) == ["a"]
    assert list(shell.user_ns["found"]) == ["a"]


def test_sqlpp_asks_which_simulation_only_if_it_must(shell):
    later = shell.user_ns["later"] = evsim.Simulation("2030-01-01")

    def year(line):
        return shell.run_cell_magic("sqlpp", line, "SELECT RAW SUBSTR(NOW_STR(), 0, 4)")[0]

    assert (year(""), year("later")) == ("2026", str(later.now.year))
    shell.user_ns["first"] = shell.user_ns.pop("sim")
    with pytest.raises(evsim.EvsimError, match="%%sqlpp later or first"):
        year("")


@pytest.mark.parametrize(
    ("magic", "line", "cell", "message"),
    [
        ("handler", "", CODE, "%%handler name"),
        ("handler", "my-code", CODE, "%%handler name"),
        ("sqlpp", "-o", "SELECT 1", "-o variable"),
        ("sqlpp", "", "SELECT $absent", "Python variable absent"),
    ],
)
def test_misuse_names_the_mend(shell, magic, line, cell, message):
    with pytest.raises(evsim.EvsimError, match=message):
        shell.run_cell_magic(magic, line, cell)
