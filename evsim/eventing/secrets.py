"""Keeping credentials out of anything that is shown or recorded."""

import re
from collections.abc import Iterable
from urllib.parse import quote

MASK = "*****"

_SECRET_WORDS = "auth|cookie|credential|jwt|passw|pwd|secret|session|signature|token|api.?key"
_SECRET_NAME = re.compile(rf"{_SECRET_WORDS}|(^|[^a-z])(key|pass|sig|appid)$|accesskey", re.I)
# The first form is a password with an unescaped / ? or #, which is told from a port by its letters.
_USER_INFO = re.compile(
    r"(://)(?:[^/?#\s:@\[]{0,256}:(?!\d*[/?#])[^\s@]{1,2048}@)?(?:[^/?#\s]{1,2048}@)?(?<=@)"
)
_PAIR = re.compile(r"(^|[?&;])([^=?&;#\s]{1,64})=([^&#\s]*)")
_MEMBER = re.compile(
    rf'("[\w-]{{0,32}}(?:{_SECRET_WORDS})[\w-]{{0,32}}":\s*)"(?:[^"\\]|\\.)*+"', re.I
)
_HARMLESS = re.compile("author(?!i[sz])", re.I)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(_HARMLESS.sub("", name)))


def mask_url(url: str) -> str:
    """Hide a URL's user and password, and parameters named like credentials."""
    if "@" in url:
        url = _USER_INFO.sub(rf"\1{MASK}@", url)
    return _mask_pairs(url) if "=" in url else url


def mask_body(body: str) -> str:
    """Hide form fields and JSON members named like credentials."""
    if not body.startswith(("{", "[")):
        return _mask_pairs(body)
    return _MEMBER.sub(lambda m: f'{m[1]}"{MASK}"' if is_secret_name(m[1]) else m[0], body)


def mask_values(text: str, secrets: Iterable[str]) -> str:
    """Hide known secrets wherever they stand. Very short ones would only garble the text."""
    for secret in secrets:
        if len(secret) >= 4:
            text = text.replace(secret, MASK).replace(quote(secret, safe=""), MASK)
    return text


def _mask_pairs(text: str) -> str:
    return _PAIR.sub(lambda m: f"{m[1]}{m[2]}={MASK}" if is_secret_name(m[2]) else m[0], text)
