"""All that a view makes of a flow's requests. It is the slow part, since a long history has to be parsed."""

from mitmproxy import ctx, http

from toolbridge.model.json import Json
from toolbridge.protocols import PROTOCOLS, endpoint_at
from toolbridge.protocols.base.interface import Action
from toolbridge.proxy import record
from toolbridge.proxy.views import cache, sides
from toolbridge.proxy.views.bodies import Body, protocol_of, read_body
from toolbridge.proxy.views.sides import Side

_PURPOSES: dict[Action | None, str] = {
    Action.COMPACT: "a compaction of the history",
    Action.COUNT_TOKENS: "a count of tokens",
    Action.SEARCH: "searches alone",
}


def facts(flow: http.HTTPFlow, report: Json) -> Json:
    """The lines of the summary that come from the requests."""
    if not report:
        return {}
    return {"asked for": _purpose(flow), "cache": _cache(flow, report)}


class RequestTab:
    """Keeps what it made last, since a running flow is shown again and again while its requests stay the same."""

    def __init__(self) -> None:
        self._facts: Json = {}
        self._tables: list[str] = []
        self._facts_made_from: object = None
        self._tables_made_from: object = None

    def facts(self, flow: http.HTTPFlow, report: Json) -> Json:
        if not report.get("running"):
            return facts(flow, report)
        made_from = (flow.id, report["running"]["number"], [call["status"] for call in report["calls"]])
        if made_from != self._facts_made_from:
            self._facts = facts(flow, report)
            self._facts_made_from = made_from
        return self._facts

    def tables(self, flow: http.HTTPFlow, report: Json, width: int) -> list[str]:
        calls = [(call["target"], call["url"], call["body"]) for call in report.get("calls", ())]
        made_from = (flow.request.get_state(), calls, report.get("names"), width)
        if made_from != self._tables_made_from:
            self._tables = _tables(flow, report, width)
            self._tables_made_from = made_from
        return self._tables


def _tables(flow: http.HTTPFlow, report: Json, width: int) -> list[str]:
    """The client's request and each upstream request."""
    calls = [_call(number, call) for number, call in enumerate(report.get("calls", ()), 1)]
    lines: list[str] = []
    for group in sides.grouped(Side("The client sent", _clients_body(flow)), calls):
        lines += sides.requests(group, report.get("names", {}), width)
    return lines


def _clients_body(flow: http.HTTPFlow) -> Body:
    return read_body(flow.request.get_content(strict=False) or b"", protocol_of(flow))


def _call(number: int, call: Json) -> Side:
    title = f"Call {number}: {call['target']} got"
    if call.get("method") == "GET":
        return Side(title, Body(None, {}, {"GET": call["url"]}))
    return Side(title, read_body(call["body"].encode(), PROTOCOLS.get(call["protocol"])))


def _action_of(flow: http.HTTPFlow) -> Action | None:
    endpoint = endpoint_at(flow.request.path)
    return endpoint.action if endpoint else None


def _purpose(flow: http.HTTPFlow) -> str | None:
    """What the client wants, if that is not an answer. It can also ask for a compaction with an item in its history."""
    action = _action_of(flow)
    if action is Action.ANSWER:
        request = _clients_body(flow).as_request()
        if request and request.compact:
            action = Action.COMPACT
    return _PURPOSES.get(action)


def _cache(flow: http.HTTPFlow, report: Json) -> Json | None:
    """The comparison with the previous request."""
    flow_list = ctx.master.addons.get("view")
    if flow_list is None or not _uses_cache(flow):
        return None
    began = flow.request.timestamp_start
    bridged = [other for other in flow_list.resolve("@all") if other.metadata.get(record.KEY)]  # even if filtered out
    earlier = [other for other in bridged if other.request.timestamp_start < began]
    earlier.sort(key=lambda other: other.request.timestamp_start, reverse=True)
    return cache.explain(report, (other.metadata[record.KEY] for other in earlier if _uses_cache(other)))


def _uses_cache(flow: http.HTTPFlow) -> bool:
    """A count of tokens looks like a turn, but no model reads it."""
    return _action_of(flow) in (Action.ANSWER, Action.COMPACT)
