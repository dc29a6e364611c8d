import pytest

import evsim
from evsim import subdocument as sd

WILD = {"all": evsim.ReadWrite("bulk.*.*")}
SPEC = "couchbase.MutateInSpec"
FORBIDDEN = ("EventingError", "Writing to source bucket is forbidden")
UNDELETABLE = ("EventingError", "Delete from source bucket is forbidden")


@pytest.fixture
def world(world):
    world.target.upsert("k", {"n": 1, "list": [1], "s": "x"}, expiry=100)
    world.target.upsert("bin", b"\xff")
    return world


def invalid(what, kind):
    return f'Invalid data type {what} "{kind}" is not a valid type'


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("tgt.k.n = 2; return [tgt.k.n, typeof tgt.none, tgt.bin.byteLength];", [1, "undefined", 1]),
        ("return [delete tgt.k, delete tgt.k, typeof tgt.k];", [True, True, "undefined"]),
        ("tgt[5] = 1; tgt[{}] = 2; tgt['a\\0b'] = 3; return [tgt['5'], tgt['[object Object]'], tgt.a];", [1, 2, 3]),
        ("return ['none' in tgt, Object.keys(tgt), JSON.stringify(tgt)];", [True, [], "{}"]),
        ("tgt.hasOwnProperty('k');", ("TypeError", "tgt.hasOwnProperty is not a function")),
        ("tgt.a = NaN; tgt.b = new Map(); tgt.c = new Uint8Array(1); return [tgt.a, tgt.b, tgt.c];", [None, {}, {"0": 0}]),
        ("tgt.a = new Uint8Array([52, 50]).buffer; return tgt.a;", 42),
        ("try { tgt.k = 1n; } catch (e) { return [e.name, tgt.k.byteLength]; }", ["TypeError", 0]),
        ("'' + tgt;", ("EventingError", invalid("for key -", "symbol"))),
        ("delete tgt[Symbol()];", ("KVError", invalid("for key -", "symbol"))),
        ("src.k = undefined;", ("EventingError", invalid("for value -", "undefined"))),
        ("tgt.k = log;", ("EventingError", invalid("for value -", "function"))),
        ("src.k = 1;", FORBIDDEN),
        ("delete src.k;", UNDELETABLE),
        ("tgt = 5; return tgt;", 5),
    ],
)  # fmt: skip
def test_map_accessors(world, body, outcome):
    assert world.js(body) == outcome


def test_wildcards_need_the_advanced_accessors(world):
    assert "not allowed for wild card" in world.js("all.k;", bindings=WILD)[1]
    for keyspace, missing in [("{}", "scope_name"), ("{scope_name: 'data'}", "collection_name")]:
        thrown = world.js(f"couchbase.get(all, {{id: 'k', keyspace: {keyspace}}});", bindings=WILD)
        assert thrown[1].startswith(f"Inconsistent wildcard usage. {missing}")
    assert world.js("return couchbase.bindingDetails(all, meta);", bindings=WILD) == {
        "access": "rw",
        "keyspace": {"bucket": "bulk", "scope": "data", "collection": "source"},
    }


@pytest.mark.parametrize(
    ("call", "name", "code"),
    [
        ("tgt['']", "EMPTY_KEY", 16),
        ("tgt['k'.repeat(251)] = 1", "KVENGINE_INVALID_PACKET", 0),
        ("tgt.k = 'x'.repeat(20 << 20)", "VALUE_TOO_LARGE", 16),
        ("mutate([])", "NO_COMMANDS", 16),
        (f"mutate(Array(17).fill({SPEC}.upsert('a', 1)))", "INVALID_ARGUMENT", 16),
        (f"mutate([{SPEC}.upsert('s.a', 1)])", "SUBDOC_PATH_MISMATCH", 2),
        (f"mutate([{SPEC}.upsert('a[', 1)])", "SUBDOC_PATH_INVALID", 18),
        (f"mutate([{SPEC}.upsert('a', undefined)])", "SUBDOC_VALUE_INVALID", 18),
        ("couchbase.increment(tgt, {id: 'bin'})", "SUBDOC_DOCUMENT_NOT_JSON", 2),
        (f"mutate([{SPEC}.remove('n'), {SPEC}.remove('x', {{xattrs: true}})])", "SUBDOC_XATTR_INVALID_ORDER", 18),
    ],
)  # fmt: skip
def test_kv_errors(world, call, name, code):
    mutate = "const mutate = specs => couchbase.mutateIn(tgt, {id: 'k'}, specs);"
    kind, message = world.js(f"{mutate} {call};")
    assert (kind, list(message)) == ("KVError", ["code", "desc", "name"])
    assert (message["name"], message["code"]) == (f"LCB_ERR_{name}", code)
    assert world.fn.stats["bucket_op_exception_count"] == 1


@pytest.mark.parametrize("access", ["tgt.none", "delete tgt.none"])
def test_a_missing_key_throws_at_the_oldest_language_level(world, access):
    kind, message = world.js(f"{access};", language_compatibility="6.0.0")
    desc = "LCB_ERR_DOCUMENT_NOT_FOUND (301): Document is not found"
    assert (kind, message["desc"]) == ("KVError", desc)


@pytest.mark.parametrize(
    "write",
    [
        "tgt.k = 1",
        "couchbase.replace(tgt, {id: 'k'}, 1)",
        "couchbase.upsert(tgt, {id: 'k', expiration: 5, expiry_date: new Date(NaN)}, 1)",
        "couchbase.touch(tgt, {id: 'k'})",
        "couchbase.increment(tgt, {id: 'k', expiry_date: new Date(5000)})",
        f"couchbase.mutateIn(tgt, {{id: 'k'}}, [{SPEC}.remove('n')])",
    ],
)
def test_every_write_clears_the_expiry_and_keeps_xattrs(world, write):
    world.target.mutate_in("k", [sd.upsert("x", 1, xattr=True)], preserve_expiry=True)
    world.js(f"{write};")
    assert world.target.get("k").expiry_time is None
    assert world.target.lookup_in("k", [sd.get("x", xattr=True)]).values == [1]


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        ("get(tgt, {id: 'k'})", '{"doc":{"n":1,"list":[1],"s":"x"},"meta":{"id":"k",CAS,"expiry_date":"2026-01-01T00:01:40.000Z","datatype":"json"},"res_size":35,"success":true}'),
        ("get(tgt, {id: 'bin'})", '{"doc":{},"meta":{"id":"bin",CAS,"datatype":"binary"},"res_size":12,"success":true}'),
        ("insert(tgt, {id: 5}, 1)", '{"meta":{"id":"5",CAS},"success":true}'),
        ("upsert(tgt, {id: 'k', cas: '1', expiry_date: new Date(2e12 + 999)}, 1)", '{"meta":{"id":"k",CAS,"expiry_date":"2033-05-18T03:33:20.000Z"},"success":true}'),
        ("replace(tgt, couchbase.get(tgt, {id: 'bin'}).meta, 1)", '{"meta":{"id":"bin",CAS},"success":true}'),
        ("delete(tgt, {id: 'k', cas: 'any'})", '{"meta":{"id":"k",CAS},"success":true}'),
        ("touch(tgt, {id: 'k', expiry_date: new Date(2e12)})", '{"meta":{"id":"k",CAS},"success":true}'),
        ("decrement(tgt, {id: 'new'}, 5)", '{"doc":{"count":-1},"meta":{"id":"new",CAS},"success":true}'),
        ("lookupIn(tgt, {id: 'k'}, ['list[0]', 'no'].map(p => couchbase.LookupInSpec.get(p)))", '{"doc":[{"value":1,"success":true},{"success":false}],"meta":{"id":"k",CAS,"expiry_date":"2026-01-01T00:01:40.000Z","datatype":"json"},"success":true}'),
        ("mutateIn(5, 5, null)", '{"success":true}'),
        ("get(tgt, {id: 'no'})", '{"error":{"code":1,"name":"LCB_KEY_ENOENT","desc":"The document key does not exist on the server","key_not_found":true},"success":false}'),
    ],
)  # fmt: skip
def test_result_shapes(world, call, shape):
    text = f'return JSON.stringify(couchbase.{call}).replace(/"cas":"\\d{{19}}"/, "CAS");'
    assert world.js(text) == shape


@pytest.mark.parametrize(
    ("call", "flag", "code"),
    [
        ("insert(tgt, {id: 'k'}, 1)", "key_already_exists", 2),
        ("replace(tgt, {id: 'no'}, 1)", "key_not_found", 1),
        ("replace(tgt, {id: 'k', cas: '12x'}, 1)", "cas_mismatch", 2),
        ("delete(tgt, {...meta, id: 'k', cas: '1'})", "cas_mismatch", 2),
        ("touch(tgt, {id: 'no'})", "key_not_found", 1),
        ("increment(tgt, (tgt.c = {count: 1.5}, {id: 'c'}))", "not_number", 0),
        ("increment(tgt, (tgt.c = 7, {id: 'c'}))", "not_number", 0),
        (f"mutateIn(tgt, {{id: 'no'}}, [{SPEC}.upsert('a', 1)])", "key_not_found", 1),
        (f"mutateIn(tgt, {{id: 'k'}}, [{SPEC}.insert('n', 1)])", "field_already_exists", 0),
        (f"mutateIn(tgt, {{id: 'k'}}, [{SPEC}.arrayAddUnique('list', 1)])", "field_already_exists", 0),
        (f"mutateIn(tgt, {{id: 'k'}}, [{SPEC}.replace('no', 1)])", "field_not_found", 0),
    ],
)  # fmt: skip
def test_returned_failures(world, call, flag, code):
    result = world.js(f"return couchbase.{call};")
    assert (result["success"], list(result["error"])[3:], result["error"]["code"]) == (
        False,
        [flag],
        code,
    )
    assert world.fn.stats.failure == 0
    assert world.fn.stats["bkt_ops_cas_mismatch_count"] == (flag == "cas_mismatch")


@pytest.mark.parametrize(
    ("call", "thrown"),
    [
        ("increment(tgt)", "couchbase.counter requires at least 2 arguments"),
        ("bindingDetails(tgt)", "couchbase.bindingDetails requires at least 2 argument"),
        ("get(null, meta)", "1st argument should be object"),
        ("get({}, meta)", "1st argument should be bucket object"),
        ("get(tgt, 'k')", "2nd argument should be object"),
        ("get(tgt, {})", "document key is not present in 2nd argument"),
        ("get(tgt, {id: undefined})", invalid("for metaId:", "undefined")),
        ("get(tgt, {id: ''})", "document key cannot be empty"),
        ("upsert(src, meta)", FORBIDDEN),
        ("increment(src, 5)", FORBIDDEN),
        ("delete(src, meta)", UNDELETABLE),
        ("touch(src, meta)", ("EventingError", "Touch operation is forbidden")),
        ("replace(tgt, {id: 'k', cas: undefined}, 1)", "cas should be a string"),
        ("insert(tgt, {id: 'k', expiry_date: null}, 1)", "expiry should be a date object"),
        ("upsert(tgt, meta)", invalid("for 3rd argument:", "undefined")),
        ("upsert(tgt, meta, 1, true)", "options argument, if present, must be object"),
        ("get(tgt, meta, {cache: 1})", "the 'cache' parameter in options should be a boolean"),
        ("upsert(tgt, meta, 1, {self_recursion: 1})", "the 'recursion' parameter in options should be a boolean"),
        ("upsert.call(null, tgt, meta, 1)", "couchbase.upsert must be called as a method of couchbase"),
        ("mutateIn(tgt, meta, {})", "the 'MutateInSpecs' parameter should be an array"),
        ("lookupIn(tgt, meta, [1])", "array elements should be an object"),
        ("mutateIn(tgt, meta, [{}])", "field not provided"),
        (f"mutateIn(tgt, meta, [{SPEC}.remove('a', 1)])", "Option elements should be an object"),
        (f"mutateIn(tgt, meta, [{SPEC}.remove('a', {{create_path: 1}})])", "create_path must be a boolean value"),
        (f"mutateIn(tgt, meta, [{SPEC}.remove('a', {{xattrs: 1}})])", "xattr must be a boolean value"),
        (f"mutateIn(tgt, meta, [{SPEC}.remove('_a', {{xattrs: true}})])", "XATTR path cannot start with underscore"),
        (f"mutateIn(tgt, meta, [{SPEC}.remove('x'.repeat(16), {{xattrs: true}})])", "XATTR key size must be less than 16 characters"),
    ],
)  # fmt: skip
def test_validation(world, call, thrown):
    assert world.js(f"couchbase.{call};") == (
        thrown if isinstance(thrown, tuple) else ("TypeError", thrown)
    )


def test_mutate_in_applies_each_builder_in_order(world):
    found = world.js(f"""
        const s = {SPEC}, path = {{create_path: true}};
        couchbase.mutateIn(tgt, {{id: "k", expiry_date: new Date(60000)}}, [
            s.upsert("x.y", 1, {{xattrs: true, create_path: true}}), s.insert("a.b", 1, path),
            s.upsert("n", 2), s.replace("s", null), s.remove("list[0]"), s.arrayAppend("list", [3]),
            s.arrayPrepend("list", 1), s.arrayInsert("list[1]", 2), s.arrayAddUnique("u", 1, path)]);
        couchbase.mutateIn(tgt, {{id: "bin"}}, [s.remove("")]);
        const read = ["x", "$document.exptime"].map(p => couchbase.LookupInSpec.get(p, {{xattrs: true}}));
        return [s.upsert("a", "v"), couchbase.lookupIn(tgt, {{id: "k"}}, read).doc.map(r => r.value)];""")
    assert found == [{"spec_type": 2, "path": "a", "value": '"v"'}, [{"y": 1}, 1767225660]]
    assert world.target.peek("k") == {
        "n": 2,
        "list": [1, 2, [3]],
        "s": None,
        "a": {"b": 1},
        "u": [1],
    }
    assert world.target.keys() == ["k"]


def test_the_cache(world):
    fn = world.deploy(
        """function OnUpdate(doc) {
            if (doc === "count") couchbase.increment(tgt, {id: "k"});
            if (doc === "evict") tgt.k;
            const result = couchbase.get(tgt, {id: "k"}, {cache: true});
            log([result.doc.n, result.hits = (result.hits ?? 0) + 1]);
        }""",
    )
    for step, (command, wait) in enumerate([(0, 0), ("count", 0.999), (0, 0.001), ("evict", 0)]):
        world.sim.advance(wait)
        world.target.upsert("k", {"n": step})
        world.source.upsert("event", command)
        world.sim.settle()
    assert world.logged() == ["[0,1]", "[0,2]", '"cache expired item: " 1000', "[2,1]", "[3,1]"]
    assert fn.stats["bucket_op_cache_miss_count"] == 3


def test_a_full_cache_drops_entries(world):
    world.target.upsert_multi({str(number): "x" * (8 << 20) for number in range(3)})
    body = "for (const id of '012') couchbase.get(tgt, {id}, {cache: true});"
    world.js(body, bucket_cache_size=20_971_520)
    assert world.fn.stats["bucket_cache_overflow_count"] == 1


@pytest.mark.parametrize(
    ("call", "most"),
    [
        ("lookupIn(tgt, {id: 'k'}, Array(N).fill(couchbase.LookupInSpec.get('n')))", 14),
        (f"mutateIn(src, meta, Array(N).fill({SPEC}.upsert('n', 1)))", 12),
        (f"mutateIn(tgt, {{id: 'k'}}, Array(N).fill({SPEC}.upsert('n', 1)))", 16),
    ],
)
def test_the_server_takes_some_paths_for_itself(world, call, most):
    at_most, over = (
        world.js(f"const N = {count}; return couchbase.{call}.success;", writes_source=True)
        for count in (most, most + 1)
    )
    assert (at_most, over[1]["name"]) == (True, "LCB_ERR_INVALID_ARGUMENT")


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        (f"return couchbase.mutateIn(tgt, {{...meta, id: 'k', cas: '1'}}, [{SPEC}.remove('n')]).error.cas_mismatch;", True),
        (f"couchbase.mutateIn(tgt, {{id: 'k'}}, [{SPEC}.replace('', [1])]); return tgt.k;", [1]),
        ("const r = couchbase.lookupIn(tgt, {id: 'bin'}, [couchbase.LookupInSpec.get('a')]); return String.fromCharCode(...new Uint8Array(r.doc));", '[{"success":false}]'),
        ("tgt.c = {a: 1}; return [couchbase.increment(tgt, {id: 'c'}, 9).doc, tgt.c];", [{"count": 1}, {"a": 1, "count": 1}]),
        ("return couchbase.upsert(tgt, {id: null}, 1).meta.id;", "null"),
        ("couchbase.upsert(tgt, {id: 'k', expiry_date: new Date(1e12)}, 1); return typeof tgt.k;", "undefined"),
        ("const seen = []; for (const step of [0, 1]) { seen.push(couchbase.get(tgt, {id: 'k'}, {cache: true}).doc.n); N1QL('UPDATE bulk.data.target SET n = 5 WHERE n = 1'); } return [...seen, tgt.k.n];", [1, 1, 5]),
        ("return typeof couchbase.searchQuery;", "undefined"),
    ],
)  # fmt: skip
def test_corners_of_the_advanced_accessors(world, body, outcome):
    assert world.js(body) == outcome


def test_a_document_too_deep_for_python_fails_the_call_and_not_the_run(world):
    kind, message = world.js("""
        let deep = [];
        for (let level = 0; level < 700; level++) deep = [deep];
        tgt.k = deep;
        couchbase.lookupIn(tgt, {id: "k"}, [couchbase.LookupInSpec.get("[0]")]);""")
    assert (kind, "levels deep" in message) == ("EventingError", True)
