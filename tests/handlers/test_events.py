"""What the entry points are given, and which events never reach them."""

import pytest

import evsim
from evsim import subdocument as sd

KEYSPACE = {"bucket_name": "bulk", "scope_name": "data", "collection_name": "source"}
KEYS = (
    "function OnUpdate(doc, meta) { log(meta.id); } function OnDelete(meta) { log('-' + meta.id); }"
)


def test_meta_in_the_servers_order(world):
    world.deploy("""
        function OnUpdate(doc, meta, xattrs) { log([meta, xattrs]); }
        function OnDelete(meta, options) { log([meta, options, arguments.length]); }""")
    cas = world.source.upsert("a", b"\xff", expiry=60).cas
    world.sim.advance("10m")
    (updated, xattrs), (deleted, *rest) = world.values()
    assert list(updated.items()) == [
        *{"id": "a", "cas": str(cas), "flags": 0, "vb": 183, "seq": 4}.items(),
        *{"datatype": "binary", "expiration": 1767225660, "keyspace": KEYSPACE}.items(),
        ("expiry_date", "2026-01-01T00:01:00.000Z"),
    ]
    assert list(deleted) == list(updated)[:-1]
    assert (deleted["datatype"], deleted["expiration"], deleted["seq"]) == ("json", 0, 5)
    assert (xattrs, rest) == (None, [{"expired": True}, 2])


def test_xattrs_are_the_users_sorted(world):
    world.deploy("function OnUpdate(doc, meta, xattrs) { log(xattrs); }")
    world.source.upsert_multi({"user": {}, "system": {}})
    world.source.mutate_in("user", [sd.upsert(n, [1], xattr=True) for n in ("z", "_s", "a")])
    world.source.mutate_in("system", [sd.upsert("_s", 1, xattr=True)])
    world.sim.settle()
    assert world.logged() == ['{"a":[1],"z":[1]}', "{}"]


@pytest.mark.parametrize(
    "value",
    [
        None,
        "b",
        [1.5, False],
        {"__proto__": {"a": 1}, "constructor": 2},
        "\0\u2028é😀\ud800",
        b"\0\xff",
        b"",
        pytest.param("😀x" * 3_000_000, id="15MB"),
        pytest.param(b"\xfe" * (20 << 20), id="20MiB"),
    ],
)
def test_documents_survive_the_crossing(world, value):
    keys = ["__proto__", 'é😀"\\\n']
    world.deploy("""function OnUpdate(doc, meta) {
        tgt[meta.id] = meta.id === "__proto__" ? doc : src[meta.id];
    }""")
    world.source.upsert_multi(dict.fromkeys(keys, value))
    world.sim.settle()
    assert [world.target.get(key).value == value for key in keys] == [True, True]


def test_large_integers_survive_where_javascript_leaves_them_alone(world):
    world.source.upsert("k", {"id": 2**63 + 1})
    world.js(
        "couchbase.mutateIn(src, {id: 'k'}, [couchbase.MutateInSpec.upsert('seen', true)]);"
        "couchbase.touch(src, {id: 'k'}); tgt.k = src.k;",
        writes_source=True,
    )
    assert world.source.peek("k") == {"id": 2**63 + 1, "seen": True}
    assert world.target.peek("k")["id"] == 9223372036854776000


@pytest.mark.parametrize(
    ("settings", "hidden"),
    [
        ({}, ["_txn:record"]),
        ({"allow_transaction_mutations": True}, []),
        ({"allow_sync_documents": False}, ["_txn:record", "_sync:user", "-_sync:gone"]),
        ({"language_compatibility": "6.5.0"}, ["binary", "_txn:record"]),
        ({"language_compatibility": "6.6.2"}, ["_txn:record"]),
    ],
)
def test_filtered_events(world, settings, hidden):
    world.deploy(KEYS, **settings)
    documents = {
        "binary": b"x",
        "_txn:json": 1,
        "_sync:user": 1,
        "_sync:att": 1,
        "_txn:record": b"x",
    }
    world.source.upsert_multi({**documents, "_sync:gone": b"x"})
    world.source.mutate_in("_txn:record", [sd.upsert("x", 1, xattr=True)])
    world.source.remove("_sync:gone")
    world.sim.settle()
    assert world.values() == [key for key in [*documents, "-_sync:gone"] if key not in hidden]


@pytest.mark.parametrize(
    "write",
    [
        "src.other = 1",
        "delete src.old",
        "couchbase.upsert(src, {id: 'other'}, 1)",
        "couchbase.touch(src, {id: 'old'})",
        "couchbase.increment(src, {id: 'other'})",
        "couchbase.mutateIn(src, {id: 'old'}, [couchbase.MutateInSpec.upsert('a', 1)])",
    ],
)
def test_own_writes_are_hidden_from_that_deployment_alone(world, write):
    world.source.upsert("old", {})
    now = {"dcp_stream_boundary": "from_now"}
    code = KEYS.replace("log(meta.id);", f"log(meta.id); if (meta.id === 'go') {write};")
    writer, witness = world.deploy(code, writes_source=True, **now), world.deploy(KEYS, **now)
    world.source.upsert("go", 1)
    world.sim.settle()
    assert (world.values(writer), len(world.values(witness))) == (["go"], 2)
    assert sum(writer.stats[f"dcp_{k}_suppressed_counter"] for k in ("mutation", "deletion")) == 1


def test_when_a_stamped_document_is_delivered_after_all(world):
    fn = world.deploy(
        """function OnUpdate(doc, meta) {
            log(meta.id);
            if (meta.id === "go") couchbase.upsert(src, {id: "own", expiry_date: new Date(5000)}, 1);
        }
        function OnDelete(meta, options) { log([meta.id, options.expired]); }""",
        writes_source=True,
    )
    world.source.upsert("go", 1)
    world.sim.settle()
    stamp, about = world.source.lookup_in(
        "own", [sd.get("_eventing", True), sd.get("$document", True)]
    ).values
    assert (list(stamp), stamp["seqno"]) == (["fiid", "seqno", "cas", "crc"], about["seqno"])
    fn.apply(description="paused and resumed")
    world.sim.advance("10m")
    assert world.values() == ["go", ["own", True]]
    world.source.upsert("go", 2)
    world.sim.settle()
    world.source.touch("own", 100)
    world.sim.settle()
    assert world.values()[2:] == ["go", "own"]


def test_a_redeploy_sees_the_last_deployments_writes(world):
    fn = world.deploy(
        "function OnUpdate(doc, meta) { src[meta.id] = doc + 1; }", writes_source=True
    )
    world.source.upsert("k", 0)
    for _ in range(2):
        world.sim.settle()
        fn.undeploy()
        fn.deploy()
    assert world.source.peek("k") == 2


@pytest.mark.parametrize(
    "write",
    [
        "couchbase.upsert(src, meta, doc + 1, {self_recursion: true})",
        "N1QL('UPSERT INTO bulk.data.source VALUES ($1, $2)', [meta.id, doc + 1])",
    ],
)
def test_unstamped_writes_come_back(world, write):
    world.deploy(f"function OnUpdate(doc, meta) {{ if (doc < 50) {write}; }}", writes_source=True)
    world.source.upsert("k", 0)
    world.sim.settle()
    assert world.source.peek("k") == 50


def test_a_wildcard_source_and_binding(world):
    world.deploy(
        "function OnUpdate(doc, meta) { couchbase.upsert(mirror, meta, doc); }",
        source="bulk.*.*",
        bindings={
            "mirror": evsim.ReadWrite(
                world.sim.create_collection("copy.data.source").path[:5] + "*.*"
            )
        },
    )
    world.source.upsert("k", 1, expiry=50)
    world.target.upsert("k", 2)
    world.sim.collection("bulk").upsert("k", 3)
    world.sim.create_collection("bulk.new.c").upsert("k", 4)
    world.sim.settle()
    copy = world.sim.collection("copy.data.source").get("k")
    assert (copy.value, copy.expiry, world.sim.collection("copy").peek("k")) == (1, 1767225650, 3)
    assert list(world.fn.errors().message) == [
        "EventingError: Collection doesn't exist",
        "EventingError: Scope doesn't exist",
    ]


def test_writes_by_on_deploy_and_timers_are_stamped_too(world):
    fn = world.deploy(
        """function OnDeploy() { src.early = 1; createTimer(Ring, new Date(), "r"); }
        function Ring() { src.late = 1; }
        function OnUpdate(doc, meta) { log(meta.id); }""",
        writes_source=True,
    )
    world.sim.advance("1m")
    assert (world.source.keys(), world.logged(fn)) == (["early", "late"], [])


def test_a_stamped_write_hides_an_outside_one_that_was_still_waiting(world):
    fn = world.create(
        "function OnDeploy() { src.k = 2; } function OnUpdate(doc) { log(doc); }",
        writes_source=True,
    )
    world.source.upsert("k", 1)
    fn.deploy()
    world.sim.settle()
    assert (world.source.peek("k"), world.logged()) == (2, [])
