"""Sends requests and times their replies. Replies are checked later, so that checking takes no core from a proxy."""

import http.client
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

import httpx2

from tests.benchmarks.replies import Invalid
from tests.support.clients import CLIENT_KEY

TIMEOUT_S = 120
FAILURES = (Invalid, OSError, ValueError, http.client.HTTPException, httpx2.HTTPError)


@dataclass(frozen=True)
class Reply:
    body: bytes
    sent: float
    first_token: float | None
    ended: float


class Direct:
    """By base URL. The client shares the cores with the proxy, and http.client takes least of them."""

    def __init__(self, origin, trust=None):
        """`trust` is the TLS context for an https origin."""
        kind = partial(http.client.HTTPSConnection, context=trust) if trust else http.client.HTTPConnection
        self._new_connection = partial(kind, urlsplit(origin).netloc, timeout=TIMEOUT_S)

    @contextmanager
    def connect(self):
        """Yields a function that sends one request after another over a kept-alive connection."""
        with closing(self._new_connection()) as connection:
            connection.connect()
            yield partial(self._send, connection)

    def _send(self, connection, protocol, body, order):
        sent = time.perf_counter()
        connection.request("POST", body.path, body, _headers(protocol))
        with connection.getresponse() as response:
            return _receive(response.status, iter(partial(response.read1, 1 << 16), b""), sent, order)


class Tunnelled:
    """By HTTPS_PROXY. The tunnel stays open between rounds, as an agent's does, so handshakes are not counted."""

    def __init__(self, origin, proxy, trust, http2):
        self._version = "HTTP/2" if http2 else "HTTP/1.1"
        forever = httpx2.Limits(keepalive_expiry=None)
        self._client = httpx2.Client(
            base_url=origin, proxy=proxy, verify=trust, http2=http2, limits=forever, timeout=TIMEOUT_S, trust_env=False
        )

    def close(self):
        self._client.close()

    @contextmanager
    def connect(self):
        yield self._send

    def _send(self, protocol, body, order):
        sent = time.perf_counter()
        with self._client.stream("POST", body.path, content=body, headers=_headers(protocol)) as response:
            if response.http_version != self._version:
                raise Invalid(f"the reply came over {response.http_version}")
            return _receive(response.status_code, response.iter_bytes(), sent, order)


def _headers(protocol):
    version = {"anthropic-version": "2023-06-01"} if protocol == "messages" else {}
    return {"content-type": "application/json", "authorization": f"Bearer {CLIENT_KEY}", **version}


def _receive(status, reads, sent, order):
    body, first_word, first_token = bytearray(), order.word(0).encode(), None
    for data in reads:
        body += data
        now = time.perf_counter()
        if first_token is None and first_word in body[-len(data) - len(first_word) :]:
            first_token = now
        if now - sent > TIMEOUT_S:
            raise Invalid("the reply did not end in time")
    if status != 200:
        raise Invalid(f"HTTP {status}: {bytes(body[:400])}")
    return Reply(bytes(body), sent, first_token, time.perf_counter())
