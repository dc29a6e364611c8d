import json
import random
import runpy
from pathlib import Path

import pytest

from evsim.errors import EvsimError, LimitError, NotModelledError, QueryError
from evsim.sqlpp import inspect

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("statement", "code", "advice"),
    [
        ("SELECT c.value FROM crew c", 3000, "write `value`"),
        ("SELECT 1 IN (1, 2)", 3000, "takes an array"),
        ('SELECT "\\d"', 3000, "write two"),
        ("SELECT 'open", 3000, "never closed"),
        ("SELECT 007", 3000, "Syntax"),
        ("SELECT 1 < 2 < 3", 3000, "Syntax"),
        ("SELECT 1; SELECT 2", 3000, "one statement"),
        ("SELECT * FROM travel-sample", 3000, "back-ticks"),
        ("SELECT LOWER()", 3000, "takes 1 argument"),
        ("SELECT 1 a, 2 a", 3000, "named a"),
        ("SELECT 1 FROM crew WHERE COUNT(*) > 1", 3000, "not allowed here"),
        ("UPDATE crew SET META().cas = 1", 3000, "only expiration"),
        ("SELECT name FROM crew, ships", 3080, "crew, ships"),
        ("SELECT 1 FROM crew c JOIN ships s ON KEYS 1 JOIN ships t ON true", 3200, "mixed"),
        ("SELECT RANK() OVER ()", 3220, "ORDER BY"),
        ("WITH RECURSIVE r AS (SELECT 1 FROM r UNION SELECT 1) SELECT 1", 3301, "after UNION"),
        ("SELECT 1 FROM [1]", 4010, "alias"),
        ("SELECT 1 FROM crew, crew", 4020, "twice"),
        ("WITH a AS (1), a AS (2) SELECT 1", 4021, "WITH"),
        ("SELECT name FROM crew GROUP BY ship", 4210, "GROUP BY"),
        ("SELECT META() FROM crew, ships", 4310, "META"),
        ("SELECT $absent", 5010, "absent"),
        ("SELECT REGEXP_LIKE('a', '(?=a)')", 5010, "RE2"),
        ("SELECT 1 LIMIT 0.5", 5030, "whole"),
        ("INSERT INTO crew VALUES (1, 1)", 5070, "string"),
        ("UPSERT INTO crew VALUES ('k', 1, 60)", 5079, "object"),
        ("SELECT 1 FROM crews", 12003, "Did you mean crew"),
        ("CREATE COLLECTION crew.s.c", 12021, "Scope"),
    ],
)
def test_an_error_has_the_servers_code_and_a_mend(fleet, statement, code, advice):
    with pytest.raises(QueryError, match=advice) as caught:
        fleet.query(statement)
    assert caught.value.code == code


def test_an_error_points_into_the_statement(sim):
    with pytest.raises(QueryError) as caught:
        sim.query("SELECT 1\nWHERE 1 = = 1")
    assert str(caught.value).splitlines() == [
        "line 2, column 11: Syntax error at '='. (SQL++ error 3000)",
        "    WHERE 1 = = 1",
        "              ^",
    ]


@pytest.mark.parametrize(
    "statement",
    [
        "EXPLAIN DELETE FROM crew;",
        "PREPARE p AS SELECT 1;",
        "EXECUTE p;",
        "GRANT query_select ON crew TO someone;",
        "CREATE FUNCTION f(x) { x };",
        "INFER crew;",
        "BEGIN WORK;",
        "SELECT * FROM system:indexes;",
        "SELECT CURL('x');",
    ],
)
def test_what_is_not_modelled_parses_and_says_so_when_run(fleet, statement):
    assert inspect(statement).target is None
    with pytest.raises(NotModelledError, match="support"):
        fleet.query(statement)


@pytest.mark.parametrize(
    "text", ["update = 5;", "execute (x);", "grant in x;", "infer (x);", "from > 1;", "create .x;"]
)
def test_javascript_is_not_taken_for_a_statement(text):
    with pytest.raises(QueryError):
        inspect(text)


def test_inspection_finds_parameters_and_the_target():
    found = inspect("UPDATE b.s.c SET x = $z, y = '$no' WHERE a = @a.id AND b = $1;")
    assert found == (["a", "z"], ("b", "s", "c"))


DOUBLINGS = ", ".join(f"v{n + 1} = [v{n}, v{n}]" for n in range(60))
EXCESSES = {
    "nesting": "SELECT " + "[" * 5000 + "]" * 5000,
    "chain": "SELECT 1" + " + 1" * 5000,
    "subqueries": "SELECT " + "(SELECT " * 500 + "1" + ")" * 500,
    "range": "SELECT ARRAY_RANGE(0, 1e12)",
    "repeat": "SELECT REPEAT('ab', 1e12)",
    "suffixes": "SELECT SUFFIXES(REPEAT('a', 1e6))",
    "dates": "SELECT DATE_RANGE_MILLIS(0, 1e12, 'millisecond')",
    "shared parts": f"SELECT v60 LET v0 = REPEAT('a', 1e5), {DOUBLINGS}",
    "rows": "WITH a AS (ARRAY_RANGE(0, 2000)) SELECT RAW 1 FROM a x, a y",
    "product": "WITH a AS (ARRAY_RANGE(0, 9e4)) SELECT ARRAY_REPEAT(a, 9e4)",
}


@pytest.mark.parametrize("name", EXCESSES)
def test_excess_is_refused(sim, name):
    with pytest.raises(LimitError):
        sim.query(EXCESSES[name])


def test_patterns_that_would_backtrack_for_ever_are_answered(sim):
    statement = "SELECT RAW [$s LIKE $p, REGEXP_LIKE($s, '(a+)+b')]"
    assert sim.query(statement, s="a" * 5000, p="%a" * 40 + "b").rows == [[False, False]]


def test_mangled_statements_give_rows_or_an_error_of_ours(fleet):
    statements = runpy.run_path(Path(__file__).with_name("test_select.py"))["CASES"].split("\n\n")
    lines = runpy.run_path(Path(__file__).with_name("test_expressions.py"))["TABLES"].splitlines()
    seeds = [case.strip().rpartition("\n")[0] for case in statements]
    seeds += ["SELECT " + line.split(" => ")[0] for line in lines if line]
    seeds += ["UPDATE crew c SET c.x = 1 , v.y = 2 FOR v IN skills END WHERE pay = 1 RETURNING *"]
    spaced = [
        seed.replace(",", " , ").replace(")", " ) ").replace("(", "( ").split() for seed in seeds
    ]
    words = [word for seed in spaced for word in seed]
    odd = [
        "1e308",
        "-9223372036854775808",
        "NAN()",
        "POSINF()",
        '"\\ud800"',
        "[]",
        "{}",
        "''",
        "-1",
    ]
    chance, answered = random.Random(4), 0
    for _ in range(3000):
        mangled = chance.choice(spaced).copy()
        mangled[chance.randrange(len(mangled))] = chance.choice(chance.choice([words, odd]))
        try:
            json.dumps(fleet.query(" ".join(mangled)).rows, allow_nan=False)
        except EvsimError:
            continue
        answered += 1
    assert answered > 300


def test_the_parse_tables_match_the_grammar():
    build = runpy.run_path(ROOT / "tools" / "sqlpp_tables.py")["build"]
    assert build() == (ROOT / "evsim" / "sqlpp" / "tables.json").read_text()
