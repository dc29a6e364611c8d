import json
import re

import pytest

import evsim

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "id,zip,price,paid\n1,007,12.5,true\n2,120,,false\n"
EXPECTED = {
    "1": {"id": 1, "zip": "007", "price": 12.5, "paid": True},
    "2": {"id": 2, "zip": "120", "price": None, "paid": False},
}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CLEAN),
        ("a.CSV", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("a.tsv", CLEAN.replace(",", "\t")),
        ("a.txt", CLEAN.replace(",", "|")),
        ("a.csv", CLEAN.replace(",", ";").replace(".", ",")),
        ("a.csv", "sep=;\n" + CLEAN.replace(",", ";")),
        ("a.csv", CLEAN.replace(",", " , ")),
        ("a.csv", CLEAN.replace("\n", ",\n\n,,,\n")),
        ("a.csv", CLEAN.replace("true", "TRUE").replace("12.5", "1.25E+01")),
        ("a.csv", "Orders of the week\n" + CLEAN),
        ("a.csv", "Orders,,,\nExported,2026-01-01,,\n,,,\n" + CLEAN),
    ],
)
def test_files_as_people_save_them_give_the_same_documents(collection, file, contents, name, text):
    collection.load(file(name, text), key="id")
    assert json.dumps(contents(collection)) == json.dumps(EXPECTED)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", ""], [1, -2, None]),
        (["1.50", "2", "0.30000000000000004"], [1.5, 2, 0.30000000000000004]),
        (["7", "007"], ["7", "007"]),
        (["+15550100", "5"], ["+15550100", "5"]),
        (["9007199254740991"], [9007199254740991]),
        (["9007199254740993", "1"], ["9007199254740993", "1"]),
        (["0.12345678901234567890123"], ["0.12345678901234567890123"]),
        (["1e999"], ["1e999"]),
        (["True", "false", ""], [True, False, None]),
        (["true", "maybe"], ["true", "maybe"]),
        (["NA", "null", "None"], ["NA", "null", "None"]),
        (['" a "', " b ", '"c\nd"', '"say ""hi"", go"'], [" a ", "b", "c\nd", 'say "hi", go']),
        (["03/04/2026"], ["03/04/2026"]),
        (["x" * 200_000], ["x" * 200_000]),
    ],
)
def test_a_column_is_typed_only_without_loss(collection, file, contents, cells, expected):
    text = "id,v\n" + "".join(f"{number},{cell}\n" for number, cell in enumerate(cells))
    collection.load(file("a.csv", text), key="id")
    assert repr([doc["v"] for doc in contents(collection).values()]) == repr(expected)


@pytest.mark.parametrize("cell", ["n/a", "1,234.5", "(17)", "$3"])
def test_a_cell_that_keeps_a_numeric_column_text_is_named(collection, file, cell):
    path = file("a.csv", f'id,price\n1,2.5\n2,"{cell}"\n3,4\n')
    with pytest.warns(UserWarning, match=f"line 3: '{re.escape(cell)}'.*'price' stays") as caught:
        collection.load(path, key="id")
    assert caught[0].filename == __file__
    assert collection.peek("1")["price"] == "2.5"


def test_a_mark_that_could_be_decimal_or_thousands_is_not_guessed(collection, file):
    path = file("a.csv", "id;weight\n1;1,250\n")
    with pytest.warns(UserWarning, match="decimal="):
        collection.load(path, key="id")
    assert collection.peek("1")["weight"] == "1,250"
    collection.load(path, key="id", decimal=",")
    assert collection.peek("1")["weight"] == 1.25


def test_options_say_what_the_file_does_not(collection, file, contents):
    path = file("a.csv", "a:b\nid:n\n1:2\n")
    collection.load(path, key="id", separator=":", skip_rows=1, infer_types=False)
    assert contents(collection) == {"1": {"id": "1", "n": "2"}}


def test_key_fields_match_headings_in_any_case_and_with_dots(collection, file, contents):
    collection.load(file("a.csv", ",Type,Order.No\n0,a,7\n"), key="%type%_%order.no%")
    assert contents(collection) == {"a_7": {"index": 0, "Type": "a", "Order.No": 7}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,a\n1,"x\ny"\n2,b,c\n', "line 4: 3 cells, but line 1 names 2"),
        ('id,a\n1,b\n2,"open\n3,c\n', "line 3: .*must end with one"),
        ("id,a,a\n1,2,3\n", "two columns are named 'a'"),
        ("id,,b\n1,2,3\n", "column 2 has values but no name"),
        ("id,a\n1,b\n\n,c\n", "line 4: the key field 'id' is empty"),
        ("id," + ",".join(map(str, range(5000))) + "\n" + "1\n" * 5000, "lack most of their cells"),
    ],
    ids=range(6),
)
def test_a_bad_row_is_named_and_nothing_is_loaded(collection, file, text, message):
    with pytest.raises(evsim.EvsimError, match=message):
        collection.load(file("a.csv", text), key="id")
    assert collection.item_count == 0
