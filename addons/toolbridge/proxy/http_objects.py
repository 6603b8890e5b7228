"""HTTP messages, between mitmproxy's form and the exchange's. Latin-1 takes a header's bytes there and back."""

import time

from mitmproxy import http
from mitmproxy.net.http.status_codes import RESPONSES

from toolbridge.exchange.commands import Headers, Respond


def read_headers(given: http.Headers) -> Headers:
    headers: Headers = {}
    for raw_name, raw_value in given.fields:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def write_response(head: Respond, request: http.Request) -> http.Response:
    """The response to `request`, framed for its version of HTTP. One that will be streamed has no content yet."""
    headers = dict(head.headers)
    if head.body is not None:
        headers["content-length"] = str(len(head.body))
    elif request.is_http11:
        headers["transfer-encoding"] = "chunked"
    if not request.is_http11:
        headers.pop("connection", None)  # HTTP/2 forbids it
    return http.Response(
        http_version=request.data.http_version,
        status_code=head.status,
        reason=RESPONSES.get(head.status, "").encode(),
        headers=http.Headers((name.encode("latin-1"), value.encode("latin-1")) for name, value in headers.items()),
        content=b"" if request.data.method == b"HEAD" else head.body,
        trailers=None,
        timestamp_start=time.time(),
        timestamp_end=None,
    )
