"""JSON, base64 and sizes."""

from base64 import b64decode, b64encode

from evsim.sqlpp.functions.registry import function
from evsim.sqlpp.values import (
    NUMBERS,
    Value,
    from_utf8,
    json_text,
    number_text,
    parse_json,
    utf8,
)

function("ENCODE_JSON JSON_ENCODE", "any")(json_text)
function("ENCODED_SIZE", "any")(lambda value: len(utf8(json_text(value))))


@function("DECODE_JSON JSON_DECODE", "string")
def decode_json(text: str) -> Value:
    return parse_json(utf8(text))


@function("POLY_LENGTH", "valued", shallow=True)
def poly_length(value: Value) -> int | None:
    if type(value) is str:
        return len(value if value.isascii() else utf8(value))
    return len(value) if type(value) in (list, dict) else None


@function("LEN", "valued", shallow=True)
def length(value: Value) -> int | None:
    if type(value) in NUMBERS:
        return len(number_text(value))
    return 1 if type(value) is bool else len(value) if type(value) is bytes else poly_length(value)


@function("BASE64 BASE64_ENCODE ENCODE_BASE64", "present")
def encode_base64(value: Value) -> str:
    return from_utf8(b64encode(value if type(value) is bytes else utf8(json_text(value))))


@function("BASE64_DECODE DECODE_BASE64", "string")
def decode_base64(text: str) -> Value:
    try:
        raw = b64decode(text, validate=True)
    except ValueError:
        return None
    value = parse_json(raw)
    return raw if value is None and raw.strip() != b"null" else value
