"""Content views: the client's side of a flow beside the upstream's. They need only the flow, so saved ones work too."""

from collections.abc import Iterator
from contextlib import suppress

from jiter import from_json
from mitmproxy import contentviews, ctx, http
from mitmproxy.addonmanager import Loader

from toolbridge.exchange.report import MAX_KEPT
from toolbridge.model.errors import WRONG_SHAPE, Failure
from toolbridge.model.json import Json, as_object, dumps
from toolbridge.model.limits import MB
from toolbridge.protocols import PROTOCOLS, endpoint_at
from toolbridge.protocols.base.interface import Action
from toolbridge.proxy import record
from toolbridge.proxy.columns import beside, outline
from toolbridge.wire import sse
from toolbridge.wire.framing import Framing

# Fields that mean the same start on the same line. Any other field is in row 1.
_ANSWER = ("note", "stream ending", "events", "error", "content", "output", "choices")
_HISTORY = ("messages", "input")
_ROWS = dict.fromkeys(_ANSWER, 0) | dict.fromkeys(("system", "instructions"), 2) | dict.fromkeys(_HISTORY, 3)
_ROWS |= {"model": -1, "tools": 4}
_LONGEST_TEXT, _LATEST_TURNS = 400, 6
_BROKEN = (Failure, *WRONG_SHAPE)


class Views:
    def load(self, loader: Loader) -> None:
        loader.add_option("toolbridge_view_width", int, 84, "The width of toolbridge's content views, in characters.")
        for view in (Folded, Events, Verbatim):
            contentviews.add(view)


class Folded(contentviews.Contentview):
    name = "Toolbridge"

    def render_priority(self, data: bytes, metadata: contentviews.Metadata) -> float:
        flow = metadata.flow
        endpoint = isinstance(flow, http.HTTPFlow) and metadata.http_message and endpoint_at(flow.request.path)
        if not (flow and endpoint and endpoint.action is not Action.LIST_MODELS):
            return -1
        return 2 if flow.metadata.get(record.KEY) or metadata.content_type == "text/event-stream" else -1

    def prettify(self, data: bytes, metadata: contentviews.Metadata) -> str:
        flow = metadata.flow
        if not (isinstance(flow, http.HTTPFlow) and (endpoint := endpoint_at(flow.request.path))):
            return data.decode(errors="replace")
        report = flow.metadata.get(record.KEY) or {}
        is_request = metadata.http_message is flow.request
        verb, key = ("got", "body") if is_request else ("sent", "reply")
        calls = [
            (f"Call {number}: {call['target']} {verb}", self.read(call[key].encode(), call["protocol"]))
            for number, call in enumerate(report.get("calls", ()), 1)
        ]
        client = (f"The client {'sent' if is_request else 'got'}", self.read(data, endpoint.protocol.name))
        width = ctx.options.toolbridge_view_width
        lines = [*beside([outline(_summary(report), MAX_KEPT)], width), ""] if report else []
        for sides in ([client, *calls[-1:]], *([call] for call in calls[:-1])):  # the last call gave the answer
            lines += _compared(sides, width)
        return "\n".join(lines)

    def read(self, data: bytes, protocol: str) -> Json:
        text = data.decode("utf-8-sig", "replace")
        note = {"note": f"only {MAX_KEPT // MB} MB were kept"} if len(data) >= MAX_KEPT else {}
        if (whole := as_object(text)) is not None:
            return whole
        if protocol in PROTOCOLS and (frames := _frames(data, protocol)):  # a search engine has no protocol
            return note | self.stream(frames, protocol)
        with suppress(*_BROKEN):
            return {
                "note": "the JSON is cut short",
                **note,
                **from_json(text.encode(), partial_mode="trailing-strings"),
            }
        return {"note": "neither JSON nor events", "text": text} if text else {"note": "empty, or not kept"}

    def stream(self, frames: list[Json], protocol: str) -> Json:
        fold, last = PROTOCOLS[protocol].fold(), frames[-1]
        ending = "[DONE]" if last is sse.DONE else last.get("type") or "a chunk"
        facts = {"stream ending": last if ending == "error" else f"{ending}, as event {len(frames)}"}
        for frame in frames:
            with suppress(*_BROKEN):
                fold.add(frame)
        with suppress(*_BROKEN):
            return facts | fold.result()
        return facts | {"note": f'the events do not add up. See the view "{Events.name}".'}


class Events(Folded):
    name = "Toolbridge Events"

    def render_priority(self, data: bytes, metadata: contentviews.Metadata) -> float:
        return -1

    def stream(self, frames: list[Json], protocol: str) -> Json:
        events = ("[DONE]" if f is sse.DONE else f"{f.pop('type', 'chunk')} {dumps(f).decode()}" for f in frames)
        return {"events": list(events)}


class Verbatim(contentviews.Contentview):
    """Nothing is shortened or wrapped, so it can be copied. mitmproxy's own views do that for the client's side."""

    name = "Toolbridge Upstream"

    def prettify(self, data: bytes, metadata: contentviews.Metadata) -> str:
        report = metadata.flow and metadata.flow.metadata.get(record.KEY)
        is_request = isinstance(metadata.http_message, http.Request)
        lines = [f"# {record.REDACTION_NOTE}", ""] if report and report.get("redacted") else []
        for number, call in enumerate(report["calls"] if report else (), 1):
            headers = call["headers" if is_request else "reply_headers"]
            lines += [f"# Call {number}: {call['target']}", _request_line(call) if is_request else _outcome(call)]
            lines += [*(f"{name}: {value}" for name, value in headers.items()), ""]
            lines += [call["body" if is_request else "reply"], ""]
        return "\n".join(lines) or "The bridge made no upstream call for this flow."


def _frames(data: bytes, protocol: str) -> list[Json]:
    """As many events as can be read."""
    framing = Framing({}, PROTOCOLS[protocol].unfold)
    frames: list[Json] = []
    with suppress(*_BROKEN):
        frames.extend(framing.feed(data))
        frames.extend(framing.close())
    return frames


def _request_line(call: Json) -> str:
    return f"{call.get('method', 'POST')} {call['url']}"


def _outcome(call: Json) -> str:
    return f"HTTP {call['status']}" if call["status"] else "no reply"


def _search_line(search: Json) -> str:
    outcome = search["error"] or f"{search['results']} results"
    return f'"{search["query"]}" on {search["target"]}: {outcome}'


def _summary(report: Json) -> Json:
    summary = {
        "route": record.route(report),
        "refused" if report["refused"] else "failed": report["error"] and f"{report['error']}: {report['message']}",
        "tokens": record.tokens(report),
        "searches": report["searches"],
        "searched": [_search_line(search) for search in report.get("searched", ())],
        "pages": [f"{page['url']}: {page['error'] or 'opened'}" for page in report.get("pages", ())],
        "renamed": [f"{name} as {wire}" for name, wire in report["names"].items()],
        "notices": [f"{name} ({why})" if why else name for name, why in report["notices"].items()],
        "passed over": report["passed_over"],
        "resting": [f"{name}, for {seconds:g} s more" for name, seconds in report.get("resting", {}).items()],
        "rejected": [
            f"{failed['message']} (asked again with {dumps(failed['adjustment']).decode()})"
            for failed in report.get("failed_attempts", ())
            if failed["adjustment"]
        ],
        "learned": report.get("learned"),
        "note": report.get("redacted") and record.REDACTION_NOTE,
    }
    for number, call in enumerate(report["calls"], 1):
        summary[f"call {number}"] = f"{call['target']} ({call['protocol']}), {_outcome(call)}"
    return {name: value for name, value in summary.items() if value}


def _compared(sides: list[tuple[str, Json]], width: int) -> Iterator[str]:
    yield from ("═" * width, *beside([[title] for title, _ in sides], width), "═" * width)
    for row in sorted({_ROWS.get(key, 1) for _, body in sides for key in body}):
        cells = [{key: _latest(key, body[key]) for key in body if _ROWS.get(key, 1) == row} for _, body in sides]
        longest = _LONGEST_TEXT if row else MAX_KEPT
        yield from beside([outline(cell, longest) if cell else () for cell in cells], width)
        yield "─" * width
    yield ""


def _latest(key: str, value: object) -> object:
    if key in _HISTORY and isinstance(value, list) and (skipped := len(value) - 1 - _LATEST_TURNS) > 1:
        return [value[0], f"… ({skipped:,} more entries)", *value[-_LATEST_TURNS:]]
    return value
