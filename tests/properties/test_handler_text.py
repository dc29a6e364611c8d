"""Inline SQL++ and the structure check: any code is saved or refused, and lines never move."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

import evsim

from .effort import tries

PIECES = [
    *"{}();'\"`\\/$@,=.é \t\n\r\0\u2028",
    *("/*", "*/", "//", "${", "\r\n", "function ", "function OnUpdate() {", "throw ", "async "),
    *("select ", "SELECT 1;", "delete from ", "with a as ", "UPDATE c SET a = ", "from ", "c", "1"),
]
junk = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
harmless = st.sampled_from(
    [
        "var r = SELECT RAW $doc\n  FROM [1] v; ",
        "SELECT ';' /* ; } */ AS a // ' {\r\n;",
        "(SELECT 1)\nUNION\n(SELECT 2);",
        "var lastupdate = 'select 1; }';",
        "/* delete from c;\n{ */",
        "var t = `\nupdate ${1};`;",
        "delete doc.a;",
        "if (!doc) throw doc;",
        "\n",
    ]
)


@tries(150)
@given(junk, junk)
def test_any_code_is_saved_or_refused(inside, outside):
    sim = evsim.Simulation(vbuckets=1)
    code = f"function OnUpdate() {{{inside}}}{outside}"
    with suppress(evsim.CompilationError):
        sim.create_function("f", code, sim.create_collection("c"))
        assert sim.function("f").code == code


@tries(30)
@given(st.lists(harmless, max_size=6).map("".join))
def test_statements_and_their_lookalikes_move_no_line(body):
    sim = evsim.Simulation(vbuckets=1)
    source = sim.create_collection("c")
    fn = sim.create_function("f", f"function OnUpdate(doc) {{ {body} throw 7; }}", source)
    fn.deploy()
    source.upsert("k", {"a": 1})
    sim.settle()
    assert fn.errors()[["line", "message"]].values.tolist() == [[body.count("\n") + 1, "7"]]
