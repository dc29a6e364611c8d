"""Any input gives a result or an EvsimError, and an error leaves nothing behind."""

import copy
import json
import os
import zipfile
from contextlib import suppress
from random import Random

import pytest

import evsim

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROUNDS = int(os.environ.get("EVSIM_FUZZ_ROUNDS", "400"))
ODD_VALUES = [None, "", "*", "a.b", "`", "\ud800", 0, -1, 1.5, 10**30, True, [], [{}], {}, {"a": 1}]
FILES = {
    "a.csv": 'Title here\nid,name,price\n1,"a, b",2.5\n2,c,-1e3\n',
    "b.csv": "id;price\n1;2,5\n2;1.000\n",
    "a.json": '[{"id": 1, "a": [1.5, "x"]},\n {"id": "2", "b": {}}]',
    "a.jsonl": '{"_key":"a","id":1}\n{"_key":"b","_value":[2]}\n{"_key":"c","_base64":"AA=="}\n',
}


def mutated(random, text, pieces):
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(text) + 1)
        text = text[:at] + random.choice(pieces) + text[at + random.choice((0, 0, 1, 5)) :]
    return text


def test_key_expressions(collection):
    random = Random(0)
    pieces = ["%", "#", "`", ".", "a", "id", "%id%", "#UUID#", "MONO_INCR", "[", "]", "9", "\ud800"]
    loaded = 0
    for _ in range(ROUNDS * 3):
        rule = "".join(random.choices(pieces, k=random.randint(0, 7)))
        with suppress(evsim.EvsimError):
            loaded += collection.load([{"id": 1, "a": {"id": "x", "a": [1]}}], key=rule)
    assert 0 < loaded < ROUNDS * 3


@pytest.mark.parametrize("name", FILES)
def test_data_files(sim, collection, file, contents, tmp_path, name):
    random = Random(name)
    pieces = [*"\"',;\t\n\r []{}:.-e0\\\x00é", "", "NaN", "\\ud800", "9" * 5000]
    other = sim.create_collection("shop.data.copy")
    loaded = 0
    for _ in range(ROUNDS):
        sim.bucket("shop").flush()
        path = file(name, mutated(random, FILES[name], pieces))
        try:
            collection.load(path, key=None if name == "a.jsonl" else "id", ignore_fields="b")
        except evsim.EvsimError:
            assert collection.item_count == 0
        else:
            loaded += 1
            collection.save(tmp_path / "saved.jsonl")
            other.load(tmp_path / "saved.jsonl")
            assert contents(other) == contents(collection)
    assert 0 < loaded < ROUNDS


def test_sample_archives(tmp_path):
    random = Random(0)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("s/collection_manifest.json", '{"scopes": []}')
        archive.writestr("s/docs/_default._default.k.json", '{"a": 1}')
    whole = (tmp_path / "a.zip").read_bytes()
    loaded = 0
    for _ in range(ROUNDS):
        damaged = bytearray(whole)
        for _ in range(2):
            damaged[random.randrange(len(whole))] = random.randrange(256)
        (tmp_path / "a.zip").write_bytes(damaged)
        with suppress(evsim.EvsimError):
            loaded += bool(evsim.Simulation().load_sample(tmp_path / "a.zip"))
    assert 0 < loaded < ROUNDS


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def test_function_exports(sim, collection, file):
    random = Random(0)
    bindings = {
        "b": evsim.Read(collection),
        "u": evsim.Url("https://example.com", bearer_key="k"),
        "c": evsim.Constant(1),
    }
    code = "function OnUpdate(doc, meta) {}"
    export = sim.create_function("f", code, source=collection, bindings=bindings).export()
    export["settings"] = {"worker_count": 1, "handler_headers": ["'use strict';"], "unknown": 1}
    imported = 0
    for _ in range(ROUNDS // 2):
        changed = copy.deepcopy(export)
        holder, key = random.choice(list(slots(changed)))
        holder[key] = random.choice(ODD_VALUES)
        try:
            (function,) = evsim.Simulation().import_functions(file("f.json", json.dumps(changed)))
        except evsim.EvsimError:
            continue
        imported += 1
        path = file("f.json", json.dumps(function.export()))
        assert evsim.Simulation().import_functions(path)[0].export() == function.export()
    assert 0 < imported < ROUNDS // 2
