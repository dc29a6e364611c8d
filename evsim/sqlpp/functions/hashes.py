"""HASHBYTES."""

import hashlib
import struct
import zlib

from evsim.sqlpp.functions.registry import function
from evsim.sqlpp.run import Run, unsupported
from evsim.sqlpp.values import Value, json_text, utf8, whole

_DIGESTS = ("md5", "sha224", "sha256", "sha384", "sha512", "sha512/224", "sha512/256")
_POLYNOMIALS = {"ieee": 0xEDB88320, "castagnoli": 0x82F63B78, "koopman": 0xEB31D82E}
_WORD = 0xFFFFFFFF


@function("HASHBYTES", "valued valued?", run=True)
def hash_bytes(run: Run, value: Value, options: Value = "sha256") -> str | None:
    settings = options if type(options) is dict else {"algorithm": options}
    algorithm = settings.get("algorithm", "sha256")
    if type(algorithm) is not str:
        return None
    algorithm = algorithm.lower()
    raw = value if type(value) is bytes else utf8(value if type(value) is str else json_text(value))
    if algorithm in _DIGESTS:
        return hashlib.new(algorithm.replace("/", "_"), raw, usedforsecurity=False).hexdigest()
    if algorithm == "crc32" and "polynomial" not in settings:
        return f"{zlib.crc32(raw):08x}"
    run.spend(len(raw) * 5)
    if algorithm == "crc32":
        return f"{_crc32(raw, _polynomial(settings['polynomial'])):08x}"
    if algorithm == "md4":
        return _md4(raw).hex()
    raise unsupported(f"The hash algorithm {algorithm!r:.60}")


def _polynomial(given: Value) -> int:
    try:
        return (whole(given) or _POLYNOMIALS.get(str(given).lower()) or int(str(given), 0)) & _WORD
    except ValueError:
        raise unsupported(f"The polynomial {given!r:.60}") from None


def _crc32(raw: bytes, polynomial: int) -> int:
    crc = _WORD
    for byte in raw:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (polynomial if crc & 1 else 0)
    return crc ^ _WORD


def _md4(raw: bytes) -> bytes:
    """RFC 1320. OpenSSL 3, and so hashlib, no longer offers it."""
    padded = raw + b"\x80" + bytes((55 - len(raw)) % 64) + struct.pack("<Q", len(raw) * 8)
    state = [0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476]
    for block in struct.iter_unpack("<16I", padded):
        a, b, c, d = state
        for step in range(48):
            i = step % 16
            if step < 16:
                mixed, shifts = (b & c | ~b & d) + block[i], (3, 7, 11, 19)
            elif step < 32:
                word = block[i // 4 + i % 4 * 4]
                mixed, shifts = (b & c | b & d | c & d) + word + 0x5A827999, (3, 5, 9, 13)
            else:
                word = block[int(f"{i:04b}"[::-1], 2)]
                mixed, shifts = (b ^ c ^ d) + word + 0x6ED9EBA1, (3, 9, 11, 15)
            total, shift = a + mixed & _WORD, shifts[i % 4]
            a, b, c, d = d, (total << shift | total >> 32 - shift) & _WORD, b, c
        state = [old + new & _WORD for old, new in zip(state, (a, b, c, d), strict=True)]
    return struct.pack("<4I", *state)
