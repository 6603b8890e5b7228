"""Headers between mitmproxy's form and the exchange's. Latin-1 takes any bytes there and back."""

from mitmproxy import http

from toolbridge.exchange.commands import Headers


def from_fields(given: http.Headers) -> Headers:
    headers: Headers = {}
    for raw_name, raw_value in given.fields:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def to_fields(headers: Headers) -> http.Headers:
    return http.Headers([(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()])
