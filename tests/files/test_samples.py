import json
import zipfile
from collections import Counter

import pytest

import evsim
from evsim.samples import card_transactions

COUNTS = {"airline": 187, "airport": 1968, "route": 24024, "hotel": 917, "landmark": 4495}
MANIFEST = json.dumps({"scopes": [{"name": "s", "collections": [{"name": "a"}, {"name": "b"}]}]})


@pytest.fixture(scope="module")
def travel():
    sim = evsim.Simulation()
    sim.load_sample("travel-sample")
    return sim


def inventory(sim, kind):
    return sim.collection(f"travel-sample.inventory.{kind}")


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def test_travel_sample_has_the_real_keyspaces_and_counts(travel):
    assert {kind: inventory(travel, kind).count() for kind in COUNTS} == COUNTS
    default = travel.collection("travel-sample")
    assert Counter(key.split("_")[0] for key in list(default.keys())) == COUNTS
    tenants = [
        travel.collection(f"travel-sample.tenant_agent_0{number}.{name}").count()
        for number in range(5)
        for name in ("users", "bookings")
    ]
    assert (sum(tenants), tenants[-2:]) == (106, [40, 0])
    assert set(inventory(travel, "airport").keys()) == {f"airport_{n}" for n in range(1254, 3222)}
    assert default.peek("hotel_10025") == inventory(travel, "hotel").peek("hotel_10025")


def test_routes_refer_to_airlines_and_airports_that_exist(travel, contents):
    airlines = contents(inventory(travel, "airline"))
    codes = {doc["faa"] for doc in contents(inventory(travel, "airport")).values()} - {None}
    routes = inventory(travel, "route")
    for key in list(routes.keys()):
        route = routes.peek(key)
        assert key == f"route_{route['id']}"
        assert airlines[route["airlineid"]]["iata"] == route["airline"]
        assert len({route["sourceairport"], route["destinationairport"]} & codes) == 2
        assert 9 <= len(route["schedule"]) <= 34
        assert route["schedule"][0]["flight"].startswith(route["airline"])


def test_hotels_and_landmarks_have_the_real_fields(travel, contents):
    shared = "id type name title address directions city state country phone tollfree email url geo"
    hotel = "alias description fax checkin checkout price vacancy pets_ok free_breakfast"
    hotel += " free_internet free_parking public_likes reviews"
    for doc in contents(inventory(travel, "hotel")).values():
        assert set(doc) == set(f"{shared} {hotel}".split())
        assert all("Overall" in review["ratings"] for review in doc["reviews"])
    fields = Counter(f for doc in contents(inventory(travel, "landmark")).values() for f in doc)
    everywhere = dict.fromkeys(f"{shared} alt activity content hours price image".split(), 4495)
    assert fields == everywhere | {"image_direct_url": 325}


def test_the_seed_decides_the_values(travel, contents):
    hotels = []
    for seed in (0, 1):
        sim = evsim.Simulation(seed=seed)
        sim.load_sample("travel-sample")
        hotels.append(contents(inventory(sim, "hotel")))
    assert hotels[0] == contents(inventory(travel, "hotel")) != hotels[1]


def test_card_transactions_resolve_and_some_tens_are_risky():
    documents = dict(card_transactions())
    assert documents == dict(card_transactions(0)) != dict(card_transactions(1))
    assert all(key.startswith(doc["type"] + ":") for key, doc in documents.items())
    kinds = Counter(doc["type"] for doc in documents.values())
    assert kinds == {"card": 7, "merchant": 5001, "exchange_rates": 422, "transaction": 417}
    reasons = Counter()
    for payment in (doc for doc in documents.values() if doc["type"] == "transaction"):
        card = documents[f"card:{payment['card']}"]
        rates = documents[f"exchange_rates:er-{payment['date'][:10]}"]["to_USD"]
        dollars = payment["amount"] / rates[payment["currency"]]
        if dollars > card["threshold"] / rates[card["currency"]]:
            reasons["credit"] += 1
        elif payment["currency"] != card["currency"]:
            reasons["mismatch"] += 1
    assert 10 <= reasons["credit"] <= 40
    assert 5 <= reasons["mismatch"] <= 30


def test_a_zip_with_a_manifest_fills_its_collections(sim, tmp_path, contents):
    files = {
        "shop/collection_manifest.json": MANIFEST,
        "shop/docs/s.a.key.with.dots.json": '\ufeff{"n": 1}\r\n',
        "shop/docs/_default._default.list.json": "[1, 2]",
        "shop/design_docs/indexes.json": "{}",
        "__MACOSX/shop/docs/._s.a.key.json": "\x00",
    }
    assert sim.load_sample(zipped(tmp_path / "download.zip", files)).name == "shop"
    assert contents(sim.collection("shop.s.a")) == {"key.with.dots": {"n": 1}}
    assert contents(sim.collection("shop")) == {"list": [1, 2]}
    assert sim.collection("shop.s.b").count() == 0


@pytest.mark.parametrize("folder", ["", "beer"])
def test_a_folder_without_a_manifest_fills_the_default_collection(sim, tmp_path, contents, folder):
    (tmp_path / "beer/docs").mkdir(parents=True)
    (tmp_path / "beer/docs/a.b.c.json").write_text("7")
    sim.load_sample(tmp_path / folder)
    assert contents(sim.collection("beer")) == {"a.b.c": 7}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("shop/docs/s.a.z.json", '{\n"n": }', r"s\.a\.z\.json, line 2"),
        ("shop/docs/s.a.z.json", "", "holds 0 JSON values"),
        ("shop/docs/s.c.z.json", "{}", "a collection that collection_manifest.json lists"),
        ("shop/docs/s.a." + "z" * 247 + ".json", "{}", "1 to 246 bytes"),
        ("shop/docs/s.a.z.json", " " * (20 * 2**20) + "1", "20 MiB"),
        ("shop/collection_manifest.json", "[]", "must look like"),
        ("shop/collection_manifest.json", MANIFEST.replace('"b"', '"b c"'), "cannot name"),
        ("other/docs/a.json", "{}", "2 folders"),
    ],
    ids=range(8),
)
def test_a_bad_sample_makes_nothing(sim, tmp_path, name, text, message):
    files = {"shop/collection_manifest.json": MANIFEST, "shop/docs/s.a.k.json": "{}", name: text}
    with pytest.raises(evsim.EvsimError, match=message):
        sim.load_sample(zipped(tmp_path / "a.zip", files))
    with pytest.raises(evsim.EvsimError, match="does not exist"):
        sim.bucket("shop")


def test_an_archive_that_would_unpack_past_the_limit_is_refused_unread(sim, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for number in range(100):
            archive.writestr(f"shop/docs/{number}.json", "{}")
            archive.filelist[-1].file_size = 20 * 2**20
    with pytest.raises(evsim.EvsimError, match="1,024 MiB when unpacked"):
        sim.load_sample(tmp_path / "a.zip")


def test_what_is_not_a_sample_says_so(sim, file):
    with pytest.raises(evsim.EvsimError, match='Give "travel-sample"'):
        sim.load_sample("beer-sample")
    with pytest.raises(evsim.EvsimError, match="not a zip file"):
        sim.load_sample(file("a.zip", "text"))
