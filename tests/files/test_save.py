import pytest

import evsim


def test_every_kind_of_document_comes_back(sim, collection, contents, tmp_path):
    documents = {
        "object": {"z": 10**30, "a": "line\nbreak \u2028 \ud800"},
        'odd "key"\n': {"n": 1},
        "empty": {},
        "list": [1, {"a": 2}],
        "null": None,
        "binary": b"\x00\xff",
        "no bytes": b"",
        "own key": {"_key": "other"},
        "own value": {"_value": 1},
        "own base64": {"_base64": "AA=="},
    }
    collection.load(documents)
    collection.upsert("indented", b'{\r\n  "a": [\n1]\n}\n')
    assert collection.save(tmp_path / "a.jsonl") == 11
    assert (tmp_path / "a.jsonl").read_bytes().count(b"\n") == 11
    copy = sim.create_collection("copy")
    copy.load(tmp_path / "a.jsonl")
    assert repr(contents(copy)) == repr(documents | {"indented": {"a": [1]}})


def test_the_saved_form(collection, tmp_path):
    collection.load({"a": {"n": 1}, "b": 2, "c": b"\xff"})
    collection.save(tmp_path / "a.jsonl")
    assert (tmp_path / "a.jsonl").read_text().splitlines() == [
        '{"_key":"a","n":1}',
        '{"_key":"b","_value":2}',
        '{"_key":"c","_base64":"/w=="}',
    ]


def test_saving_leaves_expired_documents_out_and_alone(sim, collection, tmp_path):
    collection.upsert("gone", {}, expiry=1)
    collection.upsert("kept", {})
    sim.advance(5)
    collection.save(tmp_path / "a.jsonl", key_field="id")
    assert (tmp_path / "a.jsonl").read_text() == '{"id":"kept"}\n'
    assert collection.item_count == 2


@pytest.mark.parametrize(("value", "message"), [({"id": 5}, "already has"), (b"\xff", "binary")])
def test_a_refused_save_keeps_the_earlier_file(collection, file, tmp_path, value, message):
    path = file("a.jsonl", "earlier")
    collection.load({"a": {}, "b": value})
    with pytest.raises(evsim.EvsimError, match=message):
        collection.save(path, key_field="id")
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "message"), [("a.csv", "JSON lines"), ("no/a.jsonl", "No such"), ("", "not a file")]
)
def test_a_path_that_cannot_be_saved_to_says_why(collection, tmp_path, name, message):
    with pytest.raises(evsim.EvsimError, match=message):
        collection.save(tmp_path / name)
