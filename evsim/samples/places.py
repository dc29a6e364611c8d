"""Invented towns in real regions, for the generated samples."""

from random import Random
from typing import NamedTuple

US, UK, FRANCE = "United States", "United Kingdom", "France"


class Region(NamedTuple):
    country: str
    state: str
    tz: str
    lat: float
    lon: float


class Town(NamedTuple):
    name: str
    region: Region
    lat: float
    lon: float


REGIONS = (
    Region(US, "California", "America/Los_Angeles", 36.8, -119.8),
    Region(US, "Oregon", "America/Los_Angeles", 44.0, -121.3),
    Region(US, "Arizona", "America/Phoenix", 34.0, -111.7),
    Region(US, "Colorado", "America/Denver", 39.0, -105.5),
    Region(US, "Texas", "America/Chicago", 31.3, -98.3),
    Region(US, "Illinois", "America/Chicago", 40.3, -89.2),
    Region(US, "Minnesota", "America/Chicago", 46.0, -94.6),
    Region(US, "Georgia", "America/New_York", 32.8, -83.5),
    Region(US, "Ohio", "America/New_York", 40.2, -82.8),
    Region(US, "New York", "America/New_York", 42.9, -75.3),
    Region(US, "Alaska", "America/Anchorage", 63.5, -150.0),
    Region(UK, "England", "Europe/London", 52.4, -1.4),
    Region(UK, "Scotland", "Europe/London", 56.7, -4.2),
    Region(UK, "Wales", "Europe/London", 52.3, -3.5),
    Region(FRANCE, "Île-de-France", "Europe/Paris", 48.7, 2.5),
    Region(FRANCE, "Occitanie", "Europe/Paris", 44.0, 2.1),
    Region(FRANCE, "Auvergne-Rhône-Alpes", "Europe/Paris", 45.5, 4.6),
)

_STEMS = """Alder Amber Ash Aspen Beacon Birch Briar Cedar Clay Clear Copper Crane Elm Fair Fern
    Flint Fox Glen Granite Green Hazel Heron High Holly Iron Lark Maple Marsh Mill Oak Pine Raven
    Red Rock Sand Silver Stone Thorn West Willow"""
_ENDINGS = "bridge brook bury dale field ford gate haven hill mouth ridge ton view ville wood"
_FRENCH_STEMS = "Beau Belle Cler Font Haute Mont Neuf Pierre Roche Val Vert Ville"
_FRENCH_ENDINGS = "bourg champ château court fort lieu mont pré rive val"


def towns(random: Random, country: str, count: int) -> list[Town]:
    """Towns scattered over one country's regions. Names repeat, as real ones do."""
    regions = [region for region in REGIONS if region.country == country]
    stems, endings = (_FRENCH_STEMS, _FRENCH_ENDINGS) if country == FRANCE else (_STEMS, _ENDINGS)
    names = [stem + ending for stem in stems.split() for ending in endings.split()]
    spread = 1.4 if country == US else 0.5
    return [
        Town(
            name,
            region,
            round(region.lat + random.uniform(-spread, spread), 5),
            round(region.lon + random.uniform(-spread, spread), 5),
        )
        for name, region in zip(
            random.choices(names, k=count), random.choices(regions, k=count), strict=True
        )
    ]
