"""HTTP messages, between mitmproxy's form and the exchange's. Latin-1 takes a header's bytes there and back."""

import time
from copy import copy

from mitmproxy import http

from toolbridge.exchange.commands import Headers

POST = http.Request.make("POST", "http://upstream/")
RESPONSE = http.Response.make()


def like[M: http.Message](template: M, headers: Headers, **fields: object) -> M:
    """A new message. mitmproxy's constructors check types by raising, which is slow and traps the callers' frames,
    bodies and all, in a reference cycle."""
    message = copy(template)
    message.data = copy(template.data)
    encoded = http.Headers([(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()])
    vars(message.data).update(fields, headers=encoded, timestamp_start=time.time(), timestamp_end=None)
    return message


def read_headers(given: http.Headers) -> Headers:
    headers: Headers = {}
    for raw_name, raw_value in given.fields:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers
