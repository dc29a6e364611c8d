"""Ready responders for `sim.endpoint`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evsim import limits
from evsim.clock import Instant, instant_ns
from evsim.errors import InvalidArgumentException, TransportError
from evsim.eventing.http.messages import Request, Responder, Response
from evsim.eventing.secrets import mask_url

if TYPE_CHECKING:
    import httpx

Reply = Response | TransportError

_UNREACHABLE = "Couldn't connect to server"


def fixed(
    status: int = 200, body: object = None, headers: Mapping[str, object] | None = None
) -> Responder:
    """The same reply to every request."""
    return sequence(Response(status, body, headers))


def sequence(*replies: Reply) -> Responder:
    """Each reply in turn, then the last for ever. A `TransportError` among them is raised."""
    if len(replies) == 1 and isinstance(replies[0], list | tuple):
        replies = tuple(replies[0])
    if not replies or not all(isinstance(reply, Reply) for reply in replies):
        raise InvalidArgumentException("Give one or more evsim.Response or evsim.TransportError.")
    return _Sequence(replies)


def outage(
    start: Instant, end: Instant, otherwise: Responder, reply: Reply | None = None
) -> Responder:
    """Unreachable, or answering `reply`, from `start` until just before `end`."""
    if instant_ns(end) < instant_ns(start) or not callable(otherwise):
        raise InvalidArgumentException("Give a start, a later end, and the usual responder.")
    during = sequence(reply or TransportError(_UNREACHABLE))
    return _Outage(range(instant_ns(start), instant_ns(end)), during, otherwise)


def pass_through() -> Responder:
    """Send each request to the real service. This is the only way that evsim uses the network."""
    return _PassThrough()


@dataclass
class _Sequence:
    replies: tuple[Reply, ...]
    position: int = 0

    def __call__(self, request: Request) -> Response:
        reply = self.replies[min(self.position, len(self.replies) - 1)]
        self.position += 1
        if isinstance(reply, TransportError):
            raise TransportError(*reply.args)
        return reply


@dataclass
class _Outage:
    down_ns: range
    during: Responder
    otherwise: Responder

    @property
    def reaches_network(self) -> bool:
        return getattr(self.otherwise, "reaches_network", False)

    def __call__(self, request: Request) -> Response:
        down = instant_ns(request.time) in self.down_ns
        return (self.during if down else self.otherwise)(request)


class _PassThrough:
    reaches_network = True

    def __init__(self) -> None:
        self._transports: dict[bool, httpx.HTTPTransport] = {}

    def __call__(self, request: Request) -> Response:
        import httpx

        if request.refuses_network:
            raise InvalidArgumentException(request.refuses_network)
        binding = request.binding
        verify = binding is None or binding.validate_ssl_certificate
        if verify not in self._transports:
            no_reuse = httpx.Limits(max_keepalive_connections=0)
            self._transports[verify] = httpx.HTTPTransport(verify=verify, limits=no_reuse)
        # A client for each call, so that cookies are kept by the binding's rules alone.
        client = httpx.Client(transport=self._transports[verify], timeout=request.timeout_s)
        if binding is not None and binding.auth_type == "digest":
            client.auth = httpx.DigestAuth(binding.username, binding.password)
        headers = {"Accept-Encoding": "identity", **request.headers}
        try:
            with client.stream(
                request.method, request.url, headers=headers, content=request.body
            ) as reply:
                content = bytearray()
                for chunk in reply.iter_raw():
                    content += chunk
                    if len(content) > limits.RESPONSE_BYTES:
                        raise TransportError("Maximum file size exceeded")
        except httpx.TimeoutException:
            raise TransportError("Timeout was reached") from None
        except httpx.ConnectError as error:
            raise TransportError(f"{_UNREACHABLE} ({error})") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise TransportError(f"{type(error).__name__} for {mask_url(request.url)}") from None
        received = {n.decode("latin-1"): v.decode("latin-1") for n, v in reply.headers.raw}
        return Response(reply.status_code, bytes(content), received)
