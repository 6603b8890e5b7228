"""HTTP messages, between mitmproxy's form and the exchange's. Latin-1 takes a header's bytes there and back."""

import time
from collections.abc import Iterable
from typing import Any

from mitmproxy import http

from toolbridge.exchange.commands import Headers


class QuickHeaders(http.Headers):
    """mitmproxy and its addons look up some twenty headers in a request, and its class makes a call for each field."""

    def __init__(self, fields: Iterable[tuple[bytes, bytes]] = ()) -> None:
        self.fields = tuple(fields)

    def get_all(self, name: str | bytes) -> list[str]:
        wanted = (name.encode("utf-8", "surrogateescape") if isinstance(name, str) else name).lower()
        return [value.decode("utf-8", "surrogateescape") for key, value in self.fields if key.lower() == wanted]

    def get(self, name: str | bytes, default: Any = None) -> Any:
        return ", ".join(values) if (values := self.get_all(name)) else default

    def __contains__(self, name: Any) -> bool:
        return bool(self.get_all(name))


POST = http.Request.make("POST", "http://upstream/")
RESPONSE = http.Response.make()


def new_message[M: http.Message](template: M, headers: http.Headers, **fields: object) -> M:
    message = detached(template)
    data = vars(message.data)
    data.update(headers=headers, content=None, timestamp_start=time.time(), timestamp_end=None)
    data.update(fields)
    return message


def detached[M: http.Message](original: M) -> M:
    """A copy that no constructor made. mitmproxy's check types by raising, which is slow, and traps the message and
    its callers' frames, bodies and all, in a reference cycle."""
    message = clone(original)
    message.data = clone(original.data)
    return message


def clone[T](original: T) -> T:
    """A shallow copy, in a fifth of the time of `copy.copy`."""
    cloned = object.__new__(type(original))
    vars(cloned).update(vars(original))
    return cloned


def write_headers(headers: Headers) -> http.Headers:
    return QuickHeaders([(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()])


def read_headers(given: http.Headers) -> Headers:
    headers: Headers = {}
    for raw_name, raw_value in given.fields:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers
