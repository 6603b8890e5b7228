"""Undoes an edit of a reply that the client already has.

Intercepting responses holds a stream only at its end. mitmweb still offers to edit it there, and would then show the
edit as what the client got.
"""

import asyncio
import logging
from typing import Any
from weakref import WeakKeyDictionary

from mitmproxy import ctx, http
from mitmproxy.flow import Flow

from toolbridge.protocols import endpoint_at
from toolbridge.proxy import labels

logger = logging.getLogger("toolbridge")


class LateEdits:
    def __init__(self) -> None:
        self._as_sent: WeakKeyDictionary[Flow, dict[str, Any]] = WeakKeyDictionary()  # of the replies that are held

    def running(self) -> None:
        flow_list = ctx.master.addons.get("view")
        if flow_list is not None:
            flow_list.sig_view_update.connect(self._flow_changed)

    def response(self, flow: http.HTTPFlow) -> None:
        may_be_held = flow.live and getattr(ctx.options, "intercept_active", False)
        if may_be_held and flow.response and flow.response.stream and endpoint_at(flow.request.path):
            self._as_sent[flow] = flow.response.get_state()

    def _flow_changed(self, flow: Flow) -> None:
        if flow in self._as_sent:
            asyncio.get_running_loop().call_soon(self._check, flow)  # once the list has passed on this change

    def _check(self, flow: Flow) -> None:
        assert isinstance(flow, http.HTTPFlow)
        as_sent = self._as_sent.get(flow)
        if not flow.intercepted:
            self._as_sent.pop(flow, None)
        if as_sent and flow.response and flow.response.get_state() != as_sent:
            flow.response.set_state(dict(as_sent))
            flow.metadata[labels.EDIT_UNDONE] = True
            logger.warning("toolbridge: the edit was undone, because the client already has that reply.")
            ctx.master.addons.get("view").update([flow])
