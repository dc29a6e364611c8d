"""Synthetic cards, merchants, exchange rates and payments, for the high-risk example."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random
from typing import Any

from evsim.samples.places import US, Town, towns

_FIRST_DAY = date(2017, 8, 6)
_DAYS = 422
_MERCHANTS = 5_001
_TRANSACTIONS = 417
_THRESHOLDS = (
    ("USD", 7_000),
    ("USD", 9_500),
    ("USD", 12_000),
    ("USD", 15_000),
    ("USD", 20_000),
    ("USD", 25_000),
    ("GBP", 1_000),
)
_UNITS_PER_DOLLAR = {
    "CAD": 1.26,
    "INR": 63.7,
    "EUR": 0.85,
    "USD": 1.0,
    "SGD": 1.36,
    "GBP": 0.77,
    "CNY": 6.72,
    "AUD": 1.26,
}
_TRADES = ("Electronics", "Furniture", "Jewellers", "Motors", "Outfitters", "Travel")
_PRODUCTS = ("bicycle", "camera", "flight", "laptop", "piano", "sofa", "television", "watch")
_FOREIGN_SHARE = 0.04


def card_transactions(seed: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    """5,847 `(key, value)` pairs: 7 cards, 5,001 merchants, 422 days of rates, 417 transactions.

    Amounts follow a long-tailed distribution and a few payments are made abroad, so the number
    of risky ones depends on the seed.
    """
    random = Random(f"card-transactions {seed}")
    cities = [_city(town, code) for code, town in enumerate(towns(random, US, 300), 10_001)]
    cards = [_card(random, number, cities) for number in range(len(_THRESHOLDS))]
    for card in cards:
        yield f"card:{card['cardnumber']}", card

    merchants = []
    for number in range(_MERCHANTS):
        city = random.choice(cities)
        merchant, name = f"merchant-{number:04}", f"{city['name']} {random.choice(_TRADES)}"
        merchants.append((name, city))
        yield (
            f"merchant:{merchant}",
            {"type": "merchant", "merchantid": merchant, "name": name, "city": dict(city)},
        )

    days = [_FIRST_DAY + timedelta(days=offset) for offset in range(_DAYS)]
    rates = _UNITS_PER_DOLLAR
    for day in days:
        rates = {
            currency: rate if currency == "USD" else round(rate * random.uniform(0.994, 1.006), 5)
            for currency, rate in rates.items()
        }
        yield (
            f"exchange_rates:er-{day}",
            {"type": "exchange_rates", "erid": f"er-{day}", "to_USD": dict(rates)},
        )

    for number, day in enumerate(sorted(random.choices(days, k=_TRANSACTIONS)), 1):
        card = random.choice(cards)
        name, city = random.choice(merchants)
        currency = card["currency"]
        if random.random() < _FOREIGN_SHARE:
            currency = random.choice([each for each in ("USD", "GBP", "EUR") if each != currency])
        dollars = card["threshold"] / rates[card["currency"]] * random.lognormvariate(-1.75, 1.1)
        yield (
            f"transaction:tx-{number:04}",
            {
                "type": "transaction",
                "txnid": f"tx-{number:04}",
                "amount": round(dollars * rates[currency], 2),
                "product": random.choice(_PRODUCTS),
                "card": card["cardnumber"],
                "merchant": name,
                "city": dict(city),
                "date": f"{day}T{random.randint(8, 21):02}:{random.randint(0, 59):02}:00-07:00",
                "currency": currency,
            },
        )


def _city(town: Town, code: int) -> dict[str, str]:
    return {
        "name": town.name,
        "code": str(code),
        "state": town.region.state,
        "county": f"{town.name} County",
        "display": f"{town.name}, {town.region.state}",
    }


def _card(random: Random, number: int, cities: list[dict[str, str]]) -> dict[str, Any]:
    currency, threshold = _THRESHOLDS[number]
    month = random.randint(1, 12)
    return {
        "type": "card",
        # No issuer's numbers start with 0000.
        "cardnumber": f"0000-0000-{random.randrange(10_000):04}-{number:04}",
        "firstname": "cardholder",
        "lastname": f"{number:04}",
        "street": f"{random.randint(1, 200)} Market Street",
        "mobile": f"555-01{number:02}",
        "sms": random.random() < 0.5,
        "city": dict(random.choice(cities)),
        "issued": f"{month:02}/16",
        "expiry": f"{month:02}/21",
        "ccv": f"{random.randrange(1000):03}",
        "issuer": "Example Bank",
        "maxcredit": threshold * 2,
        "threshold": threshold,
        "country": "US" if currency == "USD" else "GB",
        "currency": currency,
    }
