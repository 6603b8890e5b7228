"""mitmproxy's HTTP/1 connections, with its own line readers and without its slow constructors.

Only a well-formed head that came in one read is taken here. Anything else is left to mitmproxy, errors included.
"""

from collections.abc import Callable
from contextlib import suppress

from h11._receivebuffer import ReceiveBuffer
from mitmproxy.net.http.http1 import expected_http_body_size, read
from mitmproxy.proxy import events, layer
from mitmproxy.proxy.layers.http import Http1Client, Http1Server, ReceiveHttp, RequestHeaders, ResponseHeaders
from mitmproxy.proxy.layers.http._http1 import Http1Connection, make_body_reader

from toolbridge.proxy.http_objects import POST, RESPONSE, QuickHeaders, new_message

_REQUEST_LINE = ("host", "port", "method", "scheme", "authority", "path", "http_version")
_STATUS_LINE = ("http_version", "status_code", "reason")

type _Head = tuple[RequestHeaders | ResponseHeaders, int | None]  # with the size of its body


class FromClient(Http1Server):
    def read_headers(self, event: events.ConnectionEvent) -> layer.CommandGenerator[None]:
        return _read_head(self, event, self._parse) or super().read_headers(event)

    def _parse(self, line: bytes, lines: list[bytes]) -> _Head:
        fields = zip(_REQUEST_LINE, read._read_request_line(line), strict=True)
        request = new_message(POST, QuickHeaders(read._read_headers(lines).fields), **dict(fields))
        size, self.request = expected_http_body_size(request), request
        return RequestHeaders(self.stream_id, request, size == 0), size


class FromServer(Http1Client):
    def read_headers(self, event: events.ConnectionEvent) -> layer.CommandGenerator[None]:
        return _read_head(self, event, self._parse) or super().read_headers(event)

    def _parse(self, line: bytes, lines: list[bytes]) -> _Head:
        if self.request is None or self.stream_id is None:
            raise ValueError("nothing was asked")
        fields = zip(_STATUS_LINE, read._read_response_line(line), strict=True)
        response = new_message(RESPONSE, QuickHeaders(read._read_headers(lines).fields), **dict(fields))
        size, self.response = expected_http_body_size(self.request, response), response
        return ResponseHeaders(self.stream_id, response, size == 0), size


def _read_head(
    connection: Http1Connection, event: events.ConnectionEvent, parse: Callable[[bytes, list[bytes]], _Head]
) -> layer.CommandGenerator[None] | None:
    if isinstance(event, events.DataReceived) and len(event.data) == len(connection.buf):
        rest = ReceiveBuffer()
        rest += event.data
        with suppress(ValueError):
            line, *lines = map(bytes, rest.maybe_extract_lines() or ())
            head, size = parse(line, lines)
            connection.buf = rest
            return _go_on(connection, event, head, size)
    return None


def _go_on(
    connection: Http1Connection, event: events.Event, head: RequestHeaders | ResponseHeaders, size: int | None
) -> layer.CommandGenerator[None]:
    yield ReceiveHttp(head)
    connection.body_reader, connection.state = make_body_reader(size), connection.read_body
    yield from connection.state(event)
