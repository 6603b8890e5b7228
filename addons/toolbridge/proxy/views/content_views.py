"""The three views that mitmproxy is given."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext

from mitmproxy import contentviews, ctx, http
from mitmproxy.addonmanager import Loader

from toolbridge.model.json import Json
from toolbridge.protocols import PROTOCOLS
from toolbridge.proxy import labels, record
from toolbridge.proxy.views import requests, sides
from toolbridge.proxy.views.bodies import NOTHING, protocol_of, read_body
from toolbridge.proxy.views.sides import Side
from toolbridge.proxy.views.streams import ShowStream, folded, listed
from toolbridge.proxy.views.summary import is_under_way, status, summary
from toolbridge.proxy.views.text import beside, outline

WIDTH = 73  # characters. That many fit beside the flow list in a window 1280 pixels wide.
_LONGEST_FACT = 2000
_ABOVE_JSON, _NEVER = 2, -1  # priorities

type Showing = Callable[[http.HTTPFlow], AbstractContextManager[object]]
"""Entered while a view of a flow is made. It brings a running flow up to date, and notes that someone is looking."""


class Views:
    def __init__(self, showing: Showing) -> None:
        self._showing = showing

    def load(self, loader: Loader) -> None:
        meaning = "The width of toolbridge's content views, in characters."
        loader.add_option("toolbridge_view_width", int, WIDTH, meaning)
        for view in (Folded, Events, Verbatim):
            contentviews.add(view(self._showing))


class _View(contentviews.Contentview):
    def __init__(self, showing: Showing = nullcontext) -> None:
        self._showing = showing

    def prettify(self, data: bytes, metadata: contentviews.Metadata) -> str:
        flow = metadata.flow
        if not isinstance(flow, http.HTTPFlow):
            return data.decode(errors="replace")
        with self._showing(flow):
            return "\n".join(self.lines(flow, metadata.http_message or flow.request))

    def lines(self, flow: http.HTTPFlow, message: http.Message) -> Iterator[str]:
        raise NotImplementedError


class Folded(_View):
    """The summary, and then both sides. A stream is folded into one message."""

    name = "Toolbridge"
    show_stream: ShowStream = staticmethod(folded)

    def __init__(self, showing: Showing = nullcontext) -> None:
        super().__init__(showing)
        self._requests = requests.RequestTab()

    def render_priority(self, data: bytes, metadata: contentviews.Metadata) -> float:
        flow = metadata.flow
        if not (isinstance(flow, http.HTTPFlow) and metadata.http_message and protocol_of(flow)):
            return _NEVER
        if metadata.content_type == "text/event-stream":
            return _ABOVE_JSON
        if flow.live and flow.response and record.KEY not in flow.metadata:
            return _NEVER  # the request of an unbridged stream, which will not change
        with self._showing(flow):  # even if another view wins, as it does until a held request is resumed
            return _ABOVE_JSON if flow.metadata.get(record.KEY) else _NEVER

    def lines(self, flow: http.HTTPFlow, message: http.Message) -> Iterator[str]:
        report = flow.metadata.get(record.KEY) or {}
        width = ctx.options.toolbridge_view_width
        if message is flow.request:
            return self._request_tab(flow, report, width)
        return self._response_tab(flow, message, report, width)

    def _request_tab(self, flow: http.HTTPFlow, report: Json, width: int) -> Iterator[str]:
        calls = report.get("calls", [])
        yield from _summary_lines(flow, report, self._requests.facts(flow, report), width)
        has_no_response_tab = _is_running(flow) and not flow.response
        if has_no_response_tab and calls and calls[-1]["reply"]:
            yield from sides.replies([self._reply(len(calls), calls[-1])], width, is_running=True)
        yield from self._requests.tables(flow, report, width)

    def _response_tab(self, flow: http.HTTPFlow, response: http.Message, report: Json, width: int) -> Iterator[str]:
        """While the reply grows, it goes without the facts for which requests must be parsed."""
        yield from _summary_lines(flow, report, {} if report.get("running") else requests.facts(flow, report), width)
        data = response.get_content(strict=False) or b""
        body = NOTHING if _is_running(flow) and not data else read_body(data, protocol_of(flow), self.show_stream)
        replies = [self._reply(number, call) for number, call in enumerate(report.get("calls", ()), 1)]
        for group in sides.grouped(Side(_reply_title(flow), body), replies):
            yield from sides.replies(group, width, _is_running(flow))

    def _reply(self, number: int, call: Json) -> Side:
        verb = "has sent so far" if is_under_way(call) else "sent"
        title = f"Call {number}: {call['target']} {verb}"
        if not call["reply"] and (is_under_way(call) or not call["status"]):
            return Side(title, NOTHING)
        return Side(title, read_body(call["reply"].encode(), PROTOCOLS.get(call["protocol"]), self.show_stream))


class Events(Folded):
    """The same, with each stream's events in order."""

    name = "Toolbridge Events"
    show_stream: ShowStream = staticmethod(listed)

    def render_priority(self, data: bytes, metadata: contentviews.Metadata) -> float:
        return _NEVER


class Verbatim(_View):
    """The upstream's side with nothing shortened or wrapped, to copy. mitmproxy's own views do that for the client."""

    name = "Toolbridge Upstream"

    def lines(self, flow: http.HTTPFlow, message: http.Message) -> Iterator[str]:
        report = flow.metadata.get(record.KEY) or {}
        if report.get("redacted"):
            yield from (f"# {labels.REDACTION_NOTE}", "")
        yield from (f"# {remark}" for remark in labels.remarks(flow).values())
        if not report.get("calls"):
            yield f"The bridge {'has made no upstream call so far' if flow.live else 'made no upstream call'}."
        for number, call in enumerate(report.get("calls", ()), 1):
            yield f"# Call {number}: {call['target']}"
            if message is flow.request:
                yield from _as_http(f"{call.get('method', 'POST')} {call['url']}", call["headers"], call["body"])
            else:
                yield from _as_http(status(call), call["reply_headers"], call["reply"])


def _as_http(first_line: str, headers: dict[str, str], body: str) -> list[str]:
    return [first_line, *(f"{name}: {value}" for name, value in headers.items()), "", body, ""]


def _summary_lines(flow: http.HTTPFlow, report: Json, about_request: Json, width: int) -> Iterator[str]:
    facts = summary(flow, report, about_request) if report else {}
    facts |= labels.remarks(flow)
    if facts:
        yield from beside([outline(facts, _LONGEST_FACT)], width)
        yield ""


def _is_running(flow: http.HTTPFlow) -> bool:
    return flow.live and (flow.response is None or flow.response.timestamp_end is None)


def _reply_title(flow: http.HTTPFlow) -> str:
    if record.was_edited_too_late(flow):
        return "Edited after the client got it"
    if _is_running(flow):
        return "The client has got so far"
    return "The client got"
