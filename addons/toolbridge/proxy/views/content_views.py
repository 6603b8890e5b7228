"""The three views that mitmproxy is given."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext

from mitmproxy import contentviews, ctx, http
from mitmproxy.addonmanager import Loader

from toolbridge.model.json import Json
from toolbridge.protocols import PROTOCOLS, endpoint_at
from toolbridge.protocols.base.interface import Action, WireProtocol
from toolbridge.proxy import labels, record
from toolbridge.proxy.views import cache, sides
from toolbridge.proxy.views.bodies import ShowStream, folded, listed, read_body
from toolbridge.proxy.views.sides import Side
from toolbridge.proxy.views.summary import status, summary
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

    def render_priority(self, data: bytes, metadata: contentviews.Metadata) -> float:
        flow = metadata.flow
        if not (isinstance(flow, http.HTTPFlow) and metadata.http_message and _protocol_of(flow)):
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
        is_request = message is flow.request

        facts = summary(flow, report, _cache(flow, report, is_request)) if report else {}
        facts |= labels.remarks(flow)
        if facts:
            yield from beside([outline(facts, _LONGEST_FACT)], width)
            yield ""

        body = read_body(message.get_content(strict=False) or b"", _protocol_of(flow), self.show_stream)
        if not is_request:
            for group in _grouped(Side(_reply_title(flow), body), self._calls(report, "reply", "sent")):
                yield from sides.replies(group, width)
            return
        if report.get("running") and not flow.response:  # so there is no Response tab yet
            for reply in self._calls(report, "reply", "has sent so far")[-1:]:
                if report["calls"][-1]["reply"]:
                    yield from sides.replies([reply], width)
        for group in _grouped(Side("The client sent", body), self._calls(report, "body", "got")):
            yield from sides.requests(group, report.get("names", {}), width)

    def _calls(self, report: Json, key: str, verb: str) -> list[Side]:
        found = []
        for number, call in enumerate(report.get("calls", ()), 1):
            body = read_body(call[key].encode(), PROTOCOLS.get(call["protocol"]), self.show_stream)
            found.append(Side(f"Call {number}: {call['target']} {verb}", body))
        return found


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


def _protocol_of(flow: http.HTTPFlow) -> WireProtocol | None:
    endpoint = endpoint_at(flow.request.path)
    if endpoint is None or endpoint.action is Action.LIST_MODELS:
        return None
    return endpoint.protocol


def _grouped(client: Side, calls: list[Side]) -> list[list[Side]]:
    """The last call gave the answer, so it stands beside the client. The others follow, one by one."""
    return [[client, *calls[-1:]], *([call] for call in calls[:-1])]


def _reply_title(flow: http.HTTPFlow) -> str:
    if record.was_edited_too_late(flow):
        return "Edited after the client got it"
    if flow.live and flow.response and flow.response.timestamp_end is None:
        return "The client has got so far"
    return "The client got"


def _cache(flow: http.HTTPFlow, report: Json, is_request: bool) -> Json | None:
    """The comparison with the previous request. A growing reply goes without, since it is shown again so often."""
    flow_list = ctx.master.addons.get("view")
    if flow_list is None or (report.get("running") and not is_request):
        return None
    began = flow.request.timestamp_start
    earlier = [other for other in flow_list if other.metadata.get(record.KEY) and other.request.timestamp_start < began]
    earlier.sort(key=lambda other: other.request.timestamp_start, reverse=True)
    return cache.explain(report, (other.metadata[record.KEY] for other in earlier))
