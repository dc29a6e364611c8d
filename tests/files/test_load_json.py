import json

import pytest

import evsim

ORDERS = [{"id": 1, "item": "café"}, {"id": 2, "item": "tea"}]
LINES = "".join(json.dumps(order, ensure_ascii=False) + "\n" for order in ORDERS)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.jsonl", LINES, "utf-8"),
        ("a.json", LINES, "utf-8-sig"),
        ("a.JSONL", LINES.replace("\n", "\r\n \r\n"), "utf-16"),
        ("a.txt", LINES.replace("\n", "\r"), "utf-8"),
        ("a.json", json.dumps(ORDERS), "utf-8"),
        ("a.jsonl", json.dumps(ORDERS, indent=2), "utf-8"),
        ("a.json", "\n".join(json.dumps(order, indent=2) for order in ORDERS), "utf-8"),
    ],
)
def test_every_layout_gives_the_same_documents(collection, file, contents, name, text, encoding):
    assert collection.load(file(name, text, encoding), key="id") == 2
    assert contents(collection) == {"1": ORDERS[0], "2": ORDERS[1]}


def test_lines_of_arrays_are_documents(collection, file, contents):
    collection.load(file("a.jsonl", "[1, 2]\n[3]\n"), key="#MONO_INCR#")
    assert contents(collection) == {"1": [1, 2], "2": [3]}


def test_an_array_whose_first_line_ends_in_a_bracket_is_still_one_array(collection, file, contents):
    collection.load(file("a.json", '[{"a": [1]\n}, {}]'), key="#MONO_INCR#")
    assert contents(collection) == {"1": {"a": [1]}, "2": {}}


@pytest.mark.parametrize("text", ["", " \n", "[]", "[\n]\n"])
def test_a_file_with_no_documents_loads_none(collection, file, text):
    assert collection.load(file("a.json", text), key="id") == 0


def test_numbers_and_member_order_keep_their_spelling(collection, file, tmp_path):
    kept = '"z":123456789012345678901234567890,"a":0.10000000000000000000001,"s":"\\ud800"'
    collection.load(file("a.json", f'[{{"k":"x",{kept}}}]'), key="k", ignore_fields="k")
    collection.save(tmp_path / "out.jsonl", key_field=None)
    assert (tmp_path / "out.jsonl").read_text() == f"{{{kept}}}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"id": 1}\n\n{"id": 2,}\n', "line 3.*comma after the last item"),
        ('{"id": 1}\n{"id": 2\n{"id": 3}\n', "starts on line 2"),
        ('[\n{"id": 1},\n{"id": NaN}]', "line 3.*NaN is not JSON"),
        ('[\n{"id": 1},\n{"id": 2}', "line 3.*cut short"),
        ('[\n{"id": 1},\n\n{"Id": 2}]', "line 4: the key field 'id' is missing.*'Id'"),
        ('{"id": 1}\n{"id": "' + "x" * 247 + '"}', "line 2.*246 bytes"),
        ('{"id": 1}\n// note\n', "line 2.*no comments"),
        ('{"id": 1}\n' + "[" * 100_000, "line 2.*nested too deeply"),
    ],
    ids=range(8),
)
def test_a_bad_row_is_named_and_nothing_is_loaded(collection, file, text, message):
    with pytest.raises(evsim.EvsimError, match=message):
        collection.load(file("a.json", text), key="id")
    assert collection.item_count == 0


def test_another_encoding_is_refused_until_it_is_named(collection, file):
    path = file("a.jsonl", LINES, "cp1252")
    with pytest.raises(evsim.EvsimError, match=r"line 1: this is not UTF-8.*encoding="):
        collection.load(path, key="id")
    collection.load(path, key="id", encoding="cp1252")
    assert collection.peek("1") == ORDERS[0]


def test_files_that_cannot_be_loaded_say_why(collection, tmp_path, file):
    with pytest.raises(evsim.EvsimError, match="No such file"):
        collection.load(tmp_path / "absent.json", key="id")
    with pytest.raises(evsim.EvsimError, match="with pandas"):
        collection.load(file("a.xlsx", "PK"), key="id")
    with pytest.raises(evsim.EvsimError, match="separator= is not an option for a JSON file"):
        collection.load(file("a.json", "[]"), key="id", separator=";")
    with (tmp_path / "huge.json").open("wb") as huge:
        huge.truncate(2**30 + 1)
    with pytest.raises(evsim.EvsimError, match="over the limit of 1,024 MiB"):
        collection.load(tmp_path / "huge.json", key="id")
