"""Bounds the memory that finished flows take. An agent sends its whole history each turn, and a flow holds it twice."""

import sys
from collections import deque
from weakref import WeakSet, ref

from mitmproxy import ctx, exceptions, http
from mitmproxy.addonmanager import Loader
from mitmproxy.utils.human import parse_size

from toolbridge.protocols import endpoint_at
from toolbridge.proxy import labels, record


class KeptBodies:
    def __init__(self) -> None:
        self._flows: deque[tuple[ref[http.HTTPFlow], int]] = deque()  # with their sizes, oldest first
        self._total = 0
        self._from_clients: WeakSet[http.HTTPFlow] = WeakSet()  # those that have yet to end
        self._limit: int | None = None

    def load(self, loader: Loader) -> None:
        meaning = "How much of models' requests and replies mitmweb keeps, such as 500m or 2g. The oldest go first."
        loader.add_option("toolbridge_keep", str, "128m", meaning)

    def configure(self, updated: set[str]) -> None:
        try:
            limit = parse_size(ctx.options.toolbridge_keep)
        except ValueError:
            limit = None
        if limit is None or limit < 2**20:  # which also keeps the 5 on the way to 500m from dropping everything
            raise exceptions.OptionsError("toolbridge_keep must be a size of 1m or more, such as 500m or 2g.")
        needs_every_body = getattr(ctx.options, "hardump", None)  # that file is written from these flows, at the end
        self._limit = None if needs_every_body or ctx.master.addons.get("view") is None else limit

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if self._limit is not None and flow.live and not flow.is_replay:
            self._from_clients.add(flow)

    def response(self, flow: http.HTTPFlow) -> None:
        """Count a flow that has just ended. Those from a file are the user's, and stay whole."""
        if self._limit is None or flow not in self._from_clients:
            return
        self._from_clients.remove(flow)
        if record.KEY not in flow.metadata and endpoint_at(flow.request.path) is None:
            return
        size = _size_of(flow)
        self._make_room(self._limit - size)
        self._flows.append((ref(flow), size))
        self._total += size

    error = response

    def _make_room(self, allowed: int) -> None:
        while self._flows and self._total > allowed:
            reference, size = self._flows.popleft()
            self._total -= size
            flow = reference()
            if flow and not _is_in_use(flow):
                _drop_bodies(flow)
                ctx.master.addons.get("view").update([flow])


def _size_of(flow: http.HTTPFlow) -> int:
    bodies = [flow.request.raw_content, flow.response and flow.response.raw_content]
    for call in flow.metadata.get(record.KEY, {}).get("calls", ()):
        bodies += [call["body"], call["reply"]]
    return sum(map(sys.getsizeof, bodies))


def _is_in_use(flow: http.HTTPFlow) -> bool:
    """Whether the user holds it, or has marked, commented on, edited or replayed it."""
    return flow.intercepted or flow.modified() or flow.marked not in ("", labels.REFUSED, labels.FAILED)


def _drop_bodies(flow: http.HTTPFlow) -> None:
    flow.metadata[labels.BODIES_DROPPED] = True
    flow.request.data.content = None  # so that it cannot be replayed
    if flow.response:
        flow.response.data.content = b""  # so that mitmweb still asks for a view, which has the summary
    report = flow.metadata.get(record.KEY)
    if report:
        calls = [call | {"body": "", "reply": ""} for call in report["calls"]]
        flow.metadata[record.KEY] = report | {"calls": calls}
        labels.label(flow, report)
    else:
        labels.write(flow, "bodies dropped")
