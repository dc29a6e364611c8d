"""A synthetic travel-sample: the real one's keyspaces, counts and fields, with invented values.

Routes and reviews are nine tenths of the text, so they are composed from pools of ready JSON.
"""

import math
from collections.abc import Iterator
from itertools import product
from random import Random
from string import ascii_uppercase
from typing import Any, TypeVar

import msgspec

from evsim.samples.places import FRANCE, UK, US, Town, towns

Bodies = dict[str, str]
_T = TypeVar("_T")

_AIRLINES = {US: 127, UK: 39, FRANCE: 21}
_AIRPORTS = {FRANCE: 221, UK: 187, US: 1560}
_ROUTES = 24_024
_HOTELS = 917
_LANDMARKS = 4_495
_DIRECT_IMAGES = 325
_TENANT_USERS = (2, 11, 20, 33, 40)
_EARTH_RADIUS_KM = 6371

_AIRCRAFT = ("319", "320", "320 319", "321", "737", "738", "73W 738", "757", "777", "CR9", "E90")
_STREETS = ("High Street", "Station Road", "Market Square", "Harbour Way", "Park Avenue")
_OPINIONS = (
    "The room was clean and quiet.",
    "Breakfast was generous, and the staff were helpful.",
    "An easy walk from the station.",
    "The walls are thin, so ask for a room at the back.",
    "Good value for a short stay.",
    "Check-in took too long.",
    "We would stay here again.",
)
_RATINGS = {
    "Overall": 1.0,
    **dict.fromkeys(("Service", "Value", "Cleanliness", "Rooms", "Location"), 0.85),
    "Sleep Quality": 0.5,
    "Check in / front desk": 0.15,
    "Business service": 0.1,
}
_ATTRACTIONS = {
    "see": ("Museum", "Castle", "Gallery", "Gardens"),
    "eat": ("Bistro", "Grill", "Bakery", "Café"),
    "drink": ("Tavern", "Wine Bar", "Brewery"),
    "do": ("Theatre", "Boat Tours", "Cycle Hire"),
    "buy": ("Market", "Bookshop"),
}
_encode = msgspec.json.Encoder().encode


def travel_sample(seed: int) -> dict[tuple[str, str], Bodies]:
    """JSON text by key, for each scope and collection. Both copies share their strings."""
    random = Random(f"travel-sample {seed}")
    airlines = list(_airlines(random))
    airports = list(_airports(random))
    resorts = [town for country in (US, UK, FRANCE) for town in towns(random, country, 60)]
    inventory = {
        "airline": _bodies(airlines),
        "airport": _bodies(airports),
        "hotel": _bodies(list(_hotels(random, resorts))),
        "landmark": _bodies(list(_landmarks(random, resorts))),
        "route": dict(_routes(random, airlines, airports)),
    }
    everything: Bodies = {}
    sample = {("_default", "_default"): everything}
    for name, bodies in inventory.items():
        everything.update(bodies)
        sample["inventory", name] = bodies
    for tenant, count in enumerate(_TENANT_USERS):
        scope = f"tenant_agent_{tenant:02}"
        sample[scope, "users"] = _bodies(list(_users(random, count, airlines, airports)))
        sample[scope, "bookings"] = {}
    return sample


def _bodies(documents: list[dict[str, Any]]) -> Bodies:
    return {f"{doc['type']}_{doc['id']}": _encode(doc).decode() for doc in documents}


def _ids(random: Random, first: int, count: int) -> Iterator[int]:
    """Rising ids with gaps."""
    for step in random.choices((1, 1, 1, 1, 1, 2, 3, 7), k=count):
        yield first
        first += step


def _codes(random: Random, letters: int, count: int) -> list[str]:
    return random.sample(list(map("".join, product(ascii_uppercase, repeat=letters))), count)


def _sometimes(random: Random, share: float, value: _T) -> _T | None:
    return value if random.random() < share else None


def _guest(random: Random) -> str:
    return f"guest_{int(random.random() * 10_000):04}"


def _airlines(random: Random) -> Iterator[dict[str, Any]]:
    bases = [town for country, count in _AIRLINES.items() for town in towns(random, country, count)]
    random.shuffle(bases)
    codes = _codes(random, 2, len(bases))
    for number, town, code in zip(_ids(random, 10, len(bases)), bases, codes, strict=True):
        yield {
            "id": number,
            "type": "airline",
            "name": f"{town.name} {random.choice(('Air', 'Airways', 'Airlines', 'Express'))}",
            "iata": code,
            "icao": code + random.choice(ascii_uppercase),
            "callsign": _sometimes(random, 0.9, town.name.upper()),
            "country": town.region.country,
        }


def _airports(random: Random) -> Iterator[dict[str, Any]]:
    sites = [town for country, count in _AIRPORTS.items() for town in towns(random, country, count)]
    prefixes = {US: "K", UK: "E", FRANCE: "L"}
    kinds = ("Intl", "Regional", "Municipal", "Airfield", "Airport")
    codes = _codes(random, 3, len(sites))
    for number, (town, code) in enumerate(zip(sites, codes, strict=True), 1254):
        yield {
            "id": number,
            "type": "airport",
            "airportname": f"{town.name} {random.choice(kinds)}",
            "city": town.name,
            "country": town.region.country,
            "faa": _sometimes(random, 0.87, code),
            "icao": _sometimes(random, 0.86, prefixes[town.region.country] + code),
            "tz": town.region.tz,
            "geo": {"lat": town.lat, "lon": town.lon, "alt": int(random.random() ** 3 * 5000)},
        }


def _schedule(random: Random) -> str:
    """A week of flights, with @ standing for the airline's code."""
    draw = random.random
    return ",".join(
        f'{{"day":{day},"utc":"{int(draw() * 24):02}:{int(draw() * 60):02}:00",'
        f'"flight":"@{int(draw() * 1000):03}"}}'
        for day in sorted(random.choices(range(7), k=random.randint(9, 34)))
    )


def _routes(
    random: Random, airlines: list[dict[str, Any]], airports: list[dict[str, Any]]
) -> Iterator[tuple[str, str]]:
    served = [(doc["faa"], _position(doc["geo"])) for doc in airports if doc["faa"]]
    random.shuffle(served)
    schedules = [_schedule(random).split("@") for _ in range(200)]
    draw = random.random
    for number, airline, aircraft, schedule in zip(
        _ids(random, 10_000, _ROUTES),
        random.choices(airlines, k=_ROUTES),
        random.choices(_AIRCRAFT, k=_ROUTES),
        random.choices(schedules, k=_ROUTES),
        strict=True,
    ):
        # Cubing makes hubs of the first few airports.
        start = int(draw() ** 3 * len(served))
        end = int(draw() ** 3 * len(served))
        source, here = served[start]
        destination, there = served[end if end != start else end - 1]
        distance_km = round(2 * _EARTH_RADIUS_KM * math.asin(math.dist(here, there) / 2))
        code = airline["iata"]
        yield (
            f"route_{number}",
            f'{{"id":{number},"type":"route","airline":"{code}",'
            f'"airlineid":"airline_{airline["id"]}","sourceairport":"{source}",'
            f'"destinationairport":"{destination}","stops":{0 if draw() < 0.99 else 1},'
            f'"equipment":"{aircraft}","schedule":[{code.join(schedule)}],'
            f'"distance":{distance_km}}}',
        )


def _position(geo: dict[str, float]) -> tuple[float, float, float]:
    """A point on the unit sphere."""
    lat, lon = math.radians(geo["lat"]), math.radians(geo["lon"])
    return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)


def _listing(random: Random, kind: str, number: int, town: Town, trade: str) -> dict[str, Any]:
    """What hotels and landmarks share. Phone numbers and hosts are those reserved for fiction."""
    draw = random.random
    street = _STREETS[number % len(_STREETS)]
    return {
        "id": number,
        "type": kind,
        "name": f"{town.name} {trade}",
        "title": town.name,
        "address": f"{1 + int(draw() * 200)} {street}" if draw() < 0.85 else None,
        "directions": f"Follow {street} from the centre" if draw() < 0.3 else None,
        "city": town.name,
        "state": town.region.state,
        "country": town.region.country,
        "phone": f"555-01{number % 100:02}" if draw() < 0.7 else None,
        "tollfree": f"800-555-01{number % 100:02}" if draw() < 0.05 else None,
        "email": f"{kind}{number}@example.com" if draw() < 0.2 else None,
        "url": f"https://example.com/{kind}/{number}" if draw() < 0.7 else None,
        "geo": {
            "lat": int((town.lat + draw() / 50) * 1e5) / 1e5,
            "lon": int((town.lon + draw() / 50) * 1e5) / 1e5,
            "accuracy": "ROOFTOP" if draw() < 0.6 else "APPROXIMATE",
        },
    }


def _price(random: Random, town: Town, low: int, high: int) -> str | None:
    sign = {US: "$", UK: "£", FRANCE: "€"}[town.region.country]
    return _sometimes(random, 0.5, f"{sign}{int(random.uniform(low, high))}")


def _review(random: Random) -> msgspec.Raw:
    day = f"{random.randint(2012, 2015)}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"
    stars = random.choices(range(1, 6), (1, 1, 3, 5, 4), k=len(_RATINGS))
    review = {
        "author": _guest(random),
        "content": " ".join(random.sample(_OPINIONS, 2)),
        "date": f"{day} {random.randint(0, 23):02}:{random.randint(0, 59):02}:00 +0000",
        "ratings": {
            name: given
            for (name, share), given in zip(_RATINGS.items(), stars, strict=True)
            if random.random() < share
        },
    }
    return msgspec.Raw(_encode(review))


def _hotels(random: Random, resorts: list[Town]) -> Iterator[dict[str, Any]]:
    reviews = [_review(random) for _ in range(400)]
    amenities = ("vacancy", "pets_ok", "free_breakfast", "free_internet", "free_parking")
    for number in _ids(random, 10_025, _HOTELS):
        town = random.choice(resorts)
        trade = random.choice(("Hotel", "Inn", "Lodge", "Guest House", "Hostel", "Suites"))
        yield _listing(random, "hotel", number, town, trade) | {
            "alias": _sometimes(random, 0.05, f"The Old {trade}"),
            "description": f"{trade} with {random.randint(6, 240)} rooms in {town.name}.",
            "fax": _sometimes(random, 0.2, f"555-01{(number + 1) % 100:02}"),
            "checkin": _sometimes(random, 0.3, "3PM"),
            "checkout": _sometimes(random, 0.3, "11AM"),
            "price": _price(random, town, 40, 400),
            **{name: random.random() < 0.5 for name in amenities},
            "public_likes": [_guest(random) for _ in range(random.randint(0, 9))],
            "reviews": random.sample(reviews, random.randint(0, 9)),
        }


def _landmarks(random: Random, resorts: list[Town]) -> Iterator[dict[str, Any]]:
    numbers = list(_ids(random, 10_090, _LANDMARKS))
    pictured = set(random.sample(numbers, _DIRECT_IMAGES))
    kinds = [(activity, trade) for activity, trades in _ATTRACTIONS.items() for trade in trades]
    for number, town, (activity, trade) in zip(
        numbers,
        random.choices(resorts, k=_LANDMARKS),
        random.choices(kinds, k=_LANDMARKS),
        strict=True,
    ):
        landmark = _listing(random, "landmark", number, town, trade)
        landmark.update(
            alt=_sometimes(random, 0.1, f"The Old {trade}"),
            activity=activity,
            content=f"{trade} near the centre of {town.name}, busiest at weekends.",
            hours=_sometimes(random, 0.45, "10AM-6PM daily"),
            price=_price(random, town, 3, 40),
            image=None,
        )
        if number in pictured:
            landmark["image"] = f"https://example.com/images/{number}"
            landmark["image_direct_url"] = f"https://example.com/images/{number}.jpg"
        yield landmark


def _users(
    random: Random, count: int, airlines: list[dict[str, Any]], airports: list[dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    for number in range(count):
        handle = _guest(random)
        yield {
            "id": number,
            "type": "user",
            "name": handle,
            "preferred_email": f"{handle}@example.com",
            "preferred_airline": f"airline_{random.choice(airlines)['id']}",
            "preferred_airport": f"airport_{random.choice(airports)['id']}",
        }
