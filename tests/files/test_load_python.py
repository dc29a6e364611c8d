from datetime import timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

import evsim

DOCUMENT = {"type": "airline", "id": 10, "pi": 3.1415, "ok": True, "a": {"b": "c"}, "x.y": "z"}


@pytest.mark.parametrize(
    ("rule", "key"),
    [
        ("type", "airline"),
        ("a.b", "c"),
        ("%type%_%id%", "airline_10"),
        ("%pi%:%ok%", "3.1415:true"),
        ("%a.b%%`x.y`%", "cz"),
        ("100%%##%id%", "100%#10"),
        ("k#MONO_INCR#", "k1"),
        ("#MONO_INCR[0]#-#MONO_INCR[100]#", "1-100"),
        (lambda document: document["id"] + 1, "11"),
    ],
)
def test_key_rules(collection, contents, rule, key):
    collection.load([DOCUMENT], key=rule)
    assert contents(collection) == {key: DOCUMENT}


@pytest.mark.parametrize("value", [None, {}, [1], "", "x" * 247, float("nan")])
def test_a_value_that_makes_no_key_fails_the_whole_load(collection, value):
    with pytest.raises(evsim.EvsimError, match=r"position 1: .*Nothing was loaded"):
        collection.load([{"id": 1}, {"id": value}], key="%id%")
    assert collection.item_count == 0


@pytest.mark.parametrize("rule", ["%id", "#COUNT#", "%a..b%", "", 7])
def test_a_malformed_key_rule_is_refused(collection, rule):
    with pytest.raises(evsim.EvsimError, match=r"expression|path"):
        collection.load([DOCUMENT], key=rule)


def test_uuids_follow_the_seed_and_a_failed_load_uses_none(collection):
    other = evsim.Simulation().create_collection(collection.path)
    with pytest.raises(evsim.EvsimError):
        other.load([{}, {"bad": object()}], key="#UUID#")
    for each in (collection, other):
        each.load([{}, {}], key="#UUID#")
    assert collection.keys() == other.keys()
    assert [UUID(key).version for key in list(other.keys())] == [4, 4]


def test_an_exception_in_a_key_function_stays_itself(collection):
    with pytest.raises(KeyError) as caught:
        collection.load([{"id": 1}, {}], key=lambda document: document["id"])
    assert "position 1" in caught.value.__notes__[0]
    assert collection.item_count == 0


def test_pairs_and_mappings_bring_their_keys(collection, contents):
    collection.load((f"k{number}", {"n": number}) for number in range(2))
    collection.load({"text": "hello", 7: b"\xff"})
    assert contents(collection) == {"k0": {"n": 0}, "k1": {"n": 1}, "text": "hello", "7": b"\xff"}


def test_documents_without_a_key_rule_are_told_the_choices(collection):
    with pytest.raises(evsim.EvsimError, match='key="id"'):
        collection.load([DOCUMENT])


def test_a_repeated_key_keeps_the_last_row_and_says_so(collection):
    with pytest.warns(UserWarning, match="position 1: the key '1'.*1 of 2") as caught:
        assert collection.load([{"id": 1, "v": "a"}, {"id": 1, "v": "b"}], key="id") == 1
    assert caught[0].filename == __file__
    assert collection.peek("1")["v"] == "b"


def test_expiry_applies_to_every_document(sim, collection):
    collection.load({"a": 1}, expiry="10m")
    assert collection.get("a").expiry_time == sim.now + timedelta(minutes=10)


def test_pandas_values_become_plain_json(collection):
    frame = pd.DataFrame(
        {
            "id": np.array([1, 2], "int16"),
            "count": [3, None],
            "big": pd.array([2**63 - 1, None], "Int64"),
            "ratio": np.array([0.1, np.nan], "float32"),
            "at": pd.to_datetime(["2026-01-02 03:04:05Z", None]),
            "name": ["a", None],
            "kind": pd.Categorical(["x", None]),
            "ok": pd.array([True, None], "boolean"),
            "tags": [np.array([1, 2]), None],
        }
    )
    collection.load(frame, key="id")
    assert repr(list(collection.peek("1").values())) == repr(
        [1, 3, 2**63 - 1, 0.1, "2026-01-02T03:04:05+00:00", "a", "x", True, [1, 2]]
    )
    assert collection.peek("2") == dict.fromkeys(frame.columns) | {"id": 2}


def test_records_from_pandas_may_have_missing_cells(collection):
    frame = pd.DataFrame({"id": [1], "price": [np.nan], "at": [pd.NaT]})
    collection.load(frame.to_dict("records"), key="id")
    assert collection.peek("1") == {"id": 1, "price": None, "at": None}


def test_a_named_index_gives_keys_or_a_field(collection, contents):
    frame = pd.DataFrame({"sku": ["a"], "n": [1]}).set_index("sku")
    collection.load(frame)
    collection.load(frame, key="item_%sku%")
    assert contents(collection) == {"a": {"n": 1}, "item_a": {"sku": "a", "n": 1}}


def test_infinity_is_refused_by_row(collection):
    with pytest.raises(evsim.EvsimError, match=r"position 1: .*no JSON form"):
        collection.load(pd.DataFrame({"id": [1, 2], "v": [1.0, np.inf]}), key="id")
    assert collection.item_count == 0


def test_decimal_cells_become_numbers():
    prices = evsim.Simulation().create_collection("prices")
    ids = [Decimal(2**60 + 1), Decimal("2.00")]
    prices.load(pd.DataFrame({"id": ids, "price": [Decimal("1.10"), Decimal("NaN")]}), key="id")
    assert prices.peek(str(2**60 + 1)) == {"id": 2**60 + 1, "price": 1.1}
    assert prices.peek("2") == {"id": 2, "price": None}
