"""`curl()`: from the handler's request to an endpoint, and back."""

from base64 import b64encode
from dataclasses import replace
from functools import partial
from http.cookies import CookieError, SimpleCookie
from typing import TYPE_CHECKING
from urllib.parse import urljoin, urlsplit

from evsim import limits
from evsim.clock import SECOND, to_datetime
from evsim.errors import TransportError
from evsim.eventing.bindings import Url
from evsim.eventing.http import wire
from evsim.eventing.http.endpoints import Endpoint
from evsim.eventing.http.messages import Headers, Request, Response
from evsim.eventing.http.wire import CurlError
from evsim.eventing.protocol import throw
from evsim.eventing.secrets import is_secret_name, mask_url, mask_values

if TYPE_CHECKING:
    from evsim.eventing.worker import Worker

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 30


class Curl:
    def __init__(self, worker: "Worker") -> None:
        self._worker = worker
        self._counters = worker.deployment.counters
        self._cookies: dict[str, dict[str, str]] = {}

    def call(self, _target: str, _key: str, _options: str, packed: str) -> str:
        worker = self._worker
        definition, failures = worker.function.definition, worker.function.http_failures
        event = worker.trace.cause
        assert event is not None
        try:
            call = wire.read_call(packed)
            binding = definition.bindings[call.alias]
            assert isinstance(binding, Url)
            url = wire.build_url(
                binding.address, call, definition.settings["language_compatibility"]
            )
            body, headers = wire.build_body(call)
        except CurlError as error:
            failures.failed(event, "", packed, str(error))
            return throw("CurlError", str(error))

        _authorise(headers, binding)
        asked = call.method, url, body
        timeout_s = call.timeout or max(worker.timeout_s - 2, 0.5)
        now = to_datetime(worker.engine.clock.now_ns + worker.waited_ns)
        refusal = worker.engine.endpoints.refuses_network
        request = Request(call.method, url, headers, body, now, timeout_s, binding, refusal)
        self._counters.add(f"curl_{call.method.lower()}")
        try:
            response = self._follow(request, call)
            limit_mb = definition.settings["curl_max_allowed_resp_size"]
            if limit_mb and len(response.content) > limit_mb * limits.MIB:
                self._counters.add("curl_max_resp_size_exceeded")
                raise CurlError(f"The response is over curl_max_allowed_resp_size ({limit_mb} MB)")
            reply = wire.pack_response(response, request.method)
        except CurlError as error:
            self._counters.add("curl_failure_count")
            message = mask_values(str(error), (binding.password, binding.bearer_key))
            failures.failed(event, call.alias, asked, message)
            return throw("CurlError", message)
        self._counters.add("curl_success_count")
        if response.status != 200:
            self._counters.add("curl_non_200_response")
        if response.status >= 400:
            failures.failed(event, call.alias, asked, f"status {response.status}")
        else:
            failures.succeeded(event, call.alias, asked)
        return reply

    def _follow(self, request: Request, call: wire.Call) -> Response:
        origin = urlsplit(request.url)[:2]
        deadline_ns = self._worker.waited_ns + round(request.timeout_s * SECOND)
        for _ in range(_MOST_REDIRECTS + 1):
            at_home = request.binding is not None
            jar = self._cookies.setdefault(call.alias, {}) if at_home else {}
            if jar:
                cookie = "; ".join(f"{name}={value}" for name, value in jar.items())
                request = replace(request, headers=Headers({**request.headers, "Cookie": cookie}))
            response = self._send(request, deadline_ns)
            if request.binding is not None and request.binding.allow_cookies:
                _keep_cookies(jar, response)
            location = response.headers.get("Location")
            if not (call.redirect and location and response.status in _REDIRECTS):
                return response
            request = _redirected(request, response.status, location, origin)
        raise CurlError("Unable to perform the request: Number of redirects hit maximum amount")

    def _send(self, request: Request, deadline_ns: int) -> Response:
        worker = self._worker
        endpoints = worker.engine.endpoints
        endpoint = endpoints.find(request.url)
        status, failure, latency_ns = None, None, 0
        try:
            if urlsplit(request.url).path.startswith("/diag/eval"):
                failure = "The curl call tried accessing a restricted endpoint: /diag/eval"
                raise CurlError(failure)
            if endpoint is None:
                scheme, host = urlsplit(mask_url(request.url))[:2]
                raise TransportError(
                    f"no endpoint answers {mask_url(request.url)}, and evsim keeps off the "
                    f'network. Add one: sim.endpoint("{scheme}://{host.rpartition("@")[2]}", '
                    'lambda request: evsim.Response(200, {"ok": True}))'
                )
            ask = partial(self._ask, endpoint, request)
            response, latency_ns = worker.sandbox.on_waiting_thread(ask)
            if worker.waited_ns + latency_ns > deadline_ns:
                latency_ns = deadline_ns - worker.waited_ns
                self._counters.add("curl_timeout_count")
                raise TransportError("Timeout was reached")
            status = response.status
            return response
        except TransportError as error:
            failure = f"Unable to perform the request: {error}"
            raise CurlError(failure) from None
        finally:
            cause = worker.trace.cause
            key = cause.key if cause else ""
            url = endpoints.record(worker.function.location, key, request, status, failure)
            if cause and key and worker.trace.wants(key):
                outcome = f"{request.method} {url:.300}: {status or 'failed'}"
                worker.trace.add("curl", cause.keyspace, key, outcome)
            worker.wait(latency_ns)

    def _ask(self, endpoint: Endpoint, request: Request) -> tuple[Response, int]:
        trace = self._worker.trace
        acting = trace.actor, trace.function
        trace.actor, trace.function = "responder", None
        try:
            return self._worker.engine.guard.run_user_code(lambda: endpoint.answer(request))
        finally:
            trace.actor, trace.function = acting


def _authorise(headers: Headers, binding: Url) -> None:
    if binding.auth_type == "bearer":
        headers.setdefault("Authorization", f"Bearer {binding.bearer_key}")
    elif binding.auth_type == "basic":
        pair = f"{binding.username}:{binding.password}".encode(errors="replace")
        headers.setdefault("Authorization", f"Basic {b64encode(pair).decode()}")


def _keep_cookies(jar: dict[str, str], response: Response) -> None:
    try:
        cookies = SimpleCookie(response.headers.get("Set-Cookie", ""))
    except CookieError:
        return
    jar.update({name: morsel.coded_value for name, morsel in cookies.items()})


def _redirected(request: Request, status: int, location: str, origin: tuple[str, str]) -> Request:
    """As libcurl does: a POST becomes a GET, and credentials stay with the first host."""
    url = wire.checked_url(lambda: urljoin(request.url, location))
    request = replace(request, url=url)
    if (status == 303 and request.method != "HEAD") or (status < 303 and request.method == "POST"):
        headers = Headers({n: v for n, v in request.headers.items() if n.lower() != "content-type"})
        request = replace(request, method="GET", body=None, headers=headers)
    if urlsplit(url)[:2] != origin:
        headers = Headers({n: v for n, v in request.headers.items() if not is_secret_name(n)})
        request = replace(request, headers=headers, binding=None)
    return request
