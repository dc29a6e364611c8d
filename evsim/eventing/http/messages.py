"""What a responder is given, and what it returns."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from evsim.data import values
from evsim.errors import InvalidArgumentException
from evsim.eventing.bindings import Url
from evsim.eventing.secrets import MASK, is_secret_name, mask_url
from evsim.quantities import whole


class Headers(MutableMapping[str, str]):
    """Looked up in any letter case, and listed as they were written."""

    def __init__(self, headers: Mapping[str, object] | None = None) -> None:
        self._items = {n.lower(): (n, str(value)) for n, value in (headers or {}).items()}

    def __getitem__(self, name: str) -> str:
        return self._items[name.lower()][1]

    def __setitem__(self, name: str, value: str) -> None:
        self._items[name.lower()] = name, value

    def __delitem__(self, name: str) -> None:
        del self._items[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._items.values())

    def __len__(self) -> int:
        return len(self._items)

    def masked(self) -> dict[str, str]:
        return {n: MASK if is_secret_name(n) else mask_url(v) for n, v in self._items.values()}

    def __repr__(self) -> str:
        return repr(self.masked())


@dataclass(frozen=True, repr=False)
class Request:
    """One `curl()` call. `body` is text, bytes or None; `time` is simulated."""

    method: str
    url: str
    headers: Headers
    body: str | bytes | None
    time: datetime
    timeout_s: float = 58
    binding: Url | None = field(default=None, compare=False)  # None once redirected elsewhere.
    refuses_network: str | None = None  # Why a pass-through must not send it.

    def json(self) -> Any:
        """The body, parsed."""
        text = values.from_bytes(values.to_bytes(self.body or ""))
        if isinstance(text, bytes):
            raise InvalidArgumentException(f"The body of {self!r} is not JSON. Read .body instead.")
        return values.decode(text)

    def __repr__(self) -> str:
        return f"<Request {self.method} {mask_url(self.url)}>"


class Response:
    """A dict or list is sent as application/json, a str as text/plain, and bytes with no type."""

    def __init__(
        self, status: int = 200, body: object = None, headers: Mapping[str, object] | None = None
    ) -> None:
        self.status = whole("A Response's status", status, 100, 599)
        if not isinstance(headers, Mapping | None) or not all(
            isinstance(n, str) for n in headers or ()
        ):
            raise InvalidArgumentException('headers is a dict, such as {"Retry-After": 30}.')
        self.body = body
        self.headers = Headers(headers)
        if body is None or isinstance(body, bytes):
            self.content = body or b""
        elif isinstance(body, str):
            self.content = body.encode(errors="replace")
            self.headers.setdefault("Content-Type", "text/plain")
        else:
            self.content = values.encode_json(body).encode()
            self.headers.setdefault("Content-Type", "application/json")
        self.headers.setdefault("Content-Length", str(len(self.content)))

    def __repr__(self) -> str:
        return f"<Response {self.status}, {len(self.content):,} bytes>"


Responder = Callable[[Request], Response]
