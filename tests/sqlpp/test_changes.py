import pytest

from evsim.errors import QueryError


@pytest.fixture
def log(sim):
    return sim.create_collection("log")


def ttls(sim, keyspace="log"):
    statement = f"SELECT RAW GREATEST(META().expiration - NOW_MILLIS() / 1000, 0) FROM {keyspace}"
    return sim.query(statement).rows


def test_insert_takes_values_or_a_query(fleet, log):
    result = fleet.query('INSERT INTO log VALUES ("a", 1), VALUES ("b", {"n": 2}) RETURNING *')
    assert (result.rows, result.mutation_count) == ([{"log": 1}, {"log": {"n": 2}}], 2)
    fleet.query("INSERT INTO log (KEY META(s).id, VALUE s) SELECT s FROM ships s WHERE masts = 2")
    fleet.query("INSERT INTO log (KEY name) SELECT name FROM crew WHERE pay = 10")
    assert [log.peek("noon"), log.peek("Bo")] == [{"masts": 2}, {"name": "Bo"}]


def test_insert_does_not_read_its_own_writes(sim, log):
    log.upsert("a", {})
    sim.query('INSERT INTO log (KEY k || "+", VALUE {}) SELECT META().id k FROM log')
    assert sorted(log.keys()) == ["a", "a+"]


def test_a_failed_write_leaves_the_others_standing(sim, log):
    log.upsert("b", "old")
    with pytest.raises(QueryError, match="Duplicate key") as caught:
        sim.query('INSERT INTO log VALUES ("a", 1), ("b", 2), (3, 3), ("c", 4)')
    assert (caught.value.code, caught.value.cause, caught.value.mutation_count) == (12009, 17012, 2)
    assert [log.peek(key) for key in "abc"] == [1, "old", 4]


def test_a_statement_stops_after_sixteen_failed_writes(sim, log):
    with pytest.raises(QueryError, match="1195"):
        sim.query("UPSERT INTO log (KEY k) SELECT k FROM ARRAY_APPEND(ARRAY_RANGE(0, 16), 'z') k")
    assert log.count() == 0


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ("SET a = b, b = a", {"a": [{"n": 1}, {"n": 2}], "b": 1}),
        ("SET c.d = 1, a.d = 1, b[5] = 1 UNSET b[0]", {"a": 1, "b": [{"n": 1}, {"n": 2}]}),
        ("SET c = {}, c.d = 1, a = missing UNSET b", {"c": {"d": 1}}),
        ("SET v.n = i FOR i:v IN b WHEN v.n > 1 END", {"a": 1, "b": [{"n": 1}, {"n": 1}]}),
        ("SET l.b[-1] = 0 UNSET v.n FOR v IN b END", {"a": 1, "b": [{}, 0]}),
        (
            "SET v.[k] = 0 FOR k IN OBJECT_NAMES(v) FOR v IN b END",
            {"a": 1, "b": [{"n": 0}, {"n": 0}]},
        ),
        (
            "UNSET v.[k] FOR v IN b FOR k IN OBJECT_NAMES(v) END",
            {"a": 1, "b": [{}, {}]},
        ),
        ("SET b = META().keyspace", {"a": 1, "b": "default:log._default._default"}),
        ("LET k = 'z' SET l.[k] = 2 UNSET `B`i", {"a": 1, "z": 2}),
        ("SET v.[k] = 0 FOR v IN b FOR k IN ['n'] END", {"a": 1, "b": [{"n": 0}, {"n": 0}]}),
    ],
)
def test_update_edits_the_document(sim, log, edits, expected):
    log.upsert("k", {"a": 1, "b": [{"n": 1}, {"n": 2}]})
    assert sim.query(f"UPDATE log l {edits} RETURNING RAW l").rows == [expected]
    assert log.peek("k") == expected


def test_update_writes_even_what_it_does_not_change(sim, log):
    log.upsert("k", {"a": 1})
    before = log.get("k").cas
    assert sim.query('UPDATE log USE KEYS ["k", "k"] SET a = 1').mutation_count == 1
    assert log.get("k").cas > before


def test_delete_returns_the_old_documents(fleet):
    result = fleet.query("DELETE FROM crew WHERE pay >= 20 LIMIT 1 OFFSET 1 RETURNING name")
    assert result.rows == [{"name": "Cy"}]
    assert fleet.query('DELETE FROM crew USE KEYS ["cy", "bo"]').mutation_count == 1
    assert fleet.query("DELETE FROM crew").mutation_count == 2


def test_merge_updates_deletes_and_inserts(fleet):
    fleet.query("""
        MERGE INTO ships s
        USING [{"k": "dawn", "n": 1}, {"k": "dusk", "n": 0}, {"k": "eve", "n": 7}] c
        ON KEY c.k
        WHEN MATCHED THEN UPDATE SET s.masts = s.masts + c.n UNSET s.crew WHERE c.n > 0
        WHEN MATCHED THEN DELETE WHERE c.n = 0
        WHEN NOT MATCHED THEN INSERT {"masts": c.n}""")
    fleet.query("""
        MERGE INTO ships s USING [2, 5] n ON s.masts = n
        WHEN NOT MATCHED THEN INSERT (KEY "x" || TOSTRING(n), VALUE {"masts": n})""")
    rows = fleet.query("SELECT RAW [META().id, masts] FROM ships").rows
    assert rows == [["dawn", 4], ["eve", 7], ["noon", 2], ["x5", 5]]


@pytest.mark.parametrize(
    ("clauses", "code"),
    [
        ("ON KEY 'noon' WHEN MATCHED THEN DELETE", 5320),
        ("ON KEY 'x' WHEN NOT MATCHED THEN INSERT 1", 5330),
    ],
)
def test_merge_acts_on_a_key_once(fleet, clauses, code):
    with pytest.raises(QueryError) as caught:
        fleet.query(f"MERGE INTO ships USING [1, 2] n {clauses}")
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("statement", "ttl"),
    [
        ("UPDATE log SET a = 1", 0),
        ("UPDATE log SET META().expiration = META().expiration", 100),
        ("UPDATE log l SET META(l).expiration = 7.9", 7),
        ("UPDATE log SET META().expiration = NOW_MILLIS() / 1000 + 4e6", 4_000_000),
        ("UPSERT INTO log VALUES ('k', 1)", 0),
        ("UPSERT INTO log (KEY, VALUE, OPTIONS) VALUES ('k', 1, {'expiration': 30})", 30),
        ("UPSERT INTO log VALUES ('k', 1, {'expiration': -5})", 0),
        ("UPSERT INTO log (KEY k, OPTIONS {'expiration': '9'}) SELECT 'k' k", 0),
        ("MERGE INTO log USING 'k' k ON KEY k WHEN MATCHED THEN UPDATE SET log.a = 1", 0),
    ],
)
def test_a_write_sets_clears_or_keeps_the_expiry(sim, log, statement, ttl):
    log.upsert("k", {}, expiry=100)
    sim.query(statement)
    assert ttls(sim) == [ttl]


def test_max_ttl_caps_a_write(sim):
    sim.create_collection("b.s.c", max_ttl=50)
    sim.query("INSERT INTO b.s.c VALUES ('a', 1), ('b', 1, {'expiration': 99})")
    assert ttls(sim, "b.s.c") == [50, 50]


def test_xattrs_are_written_kept_and_removed(sim, log):
    sim.query("INSERT INTO log VALUES ('k', {}, {'xattrs': {'a': {'n': 1}, 'b': 2}})")
    sim.query("UPSERT INTO log VALUES ('k', {})")
    sim.query("UPDATE log SET META().xattrs.a.m = META().xattrs.b UNSET META().xattrs.b")
    rows = sim.query("SELECT META().xattrs.a, META().xattrs.b FROM log").rows
    assert rows == [{"a": {"m": 2, "n": 1}}]


def test_writes_reach_a_handler(sim, log):
    code = """
        function OnUpdate(doc, meta) { log(meta.id); }
        function OnDelete(meta) { log("gone"); }"""
    function = sim.create_function("watch", code, source=log)
    function.deploy()
    for statement in ("INSERT INTO log VALUES ('k', {})", "DELETE FROM log"):
        sim.query(statement)
        sim.settle()
    assert [message.strip('"') for message in function.logs()["message"]] == ["k", "gone"]


def test_collections_are_made_and_dropped(sim, log):
    count = "SELECT RAW COUNT(*) FROM log.s.c"
    for _ in range(2):
        sim.query("CREATE SCOPE IF NOT EXISTS log.s")
        sim.query("CREATE COLLECTION log.s.c WITH {'maxTTL': 5}")
        assert sim.query(count).rows == [0]
        sim.query("INSERT INTO log.s.c VALUES ('k', 1)")
        assert ttls(sim, "log.s.c") == [5]
        sim.query("DROP COLLECTION log.s.c")
    sim.query("DROP COLLECTION log.s.c IF EXISTS")
    sim.query("DROP SCOPE log.s")
    with pytest.raises(QueryError, match=r"Scope log\.s does not exist"):
        sim.query(count)


def test_index_names_are_remembered(sim, log):
    create = "CREATE INDEX i ON log (a INCLUDE MISSING DESC, ALL ARRAY v FOR v IN b END) WHERE a"
    for statement in (create, "CREATE PRIMARY INDEX ON log", "BUILD INDEX ON log (i, `#primary`)"):
        assert sim.query(statement).rows == []
    with pytest.raises(QueryError, match="already exists"):
        sim.query(create)
    for statement in (
        "DROP INDEX log.i",
        "DROP INDEX IF EXISTS i ON log",
        "DROP PRIMARY INDEX ON log",
    ):
        sim.query(statement)
    with pytest.raises(QueryError, match="does not exist"):
        sim.query("DROP INDEX i ON log")
