"""Makes the flow list show each flow's label, and keeps the user's comments beside the labels."""

import asyncio
from weakref import WeakKeyDictionary

from mitmproxy import ctx, http
from mitmproxy.flow import Flow

from toolbridge.proxy import labels, record
from toolbridge.proxy.viewer import is_mitmweb

COLUMNS = ["tls", "path", "comment", "status", "time"]


class FlowList:
    def __init__(self) -> None:
        self._comments: WeakKeyDictionary[Flow, str] = WeakKeyDictionary()  # the user's, on replayed flows

    def running(self) -> None:
        """mitmweb hides comments by default. Columns that the user chose stay."""
        if is_mitmweb() and not ctx.options.has_changed("web_columns"):
            ctx.options.update(web_columns=COLUMNS)
        flow_list = ctx.master.addons.get("view")
        if flow_list is not None:
            flow_list.sig_view_update.connect(self._flow_changed)
            flow_list.sig_view_add.connect(self._flow_added)

    def _flow_added(self, flow: Flow) -> None:
        """A running flow may have been duplicated, or saved. Its number would now stop another flow."""
        if isinstance(flow, http.HTTPFlow) and labels.mark_unfinished(flow):
            asyncio.get_running_loop().call_soon(ctx.master.addons.get("view").update, [flow])

    def _flow_changed(self, flow: Flow) -> None:
        """Keep a comment when a replay is reverted. mitmweb would go back to before the first edit of any kind."""
        if not isinstance(flow, http.HTTPFlow) or record.KEY not in flow.metadata:
            return
        if flow.is_replay:
            self._comments[flow] = labels.users_comment(flow)
            return
        comment = self._comments.pop(flow, None)
        if comment:
            labels.set_users_comment(flow, comment)
            asyncio.get_running_loop().call_soon(ctx.master.addons.get("view").update, [flow])

    def response(self, flow: http.HTTPFlow) -> None:
        """Label a flow from a file that was saved with no label."""
        report = flow.metadata.get(record.KEY)
        if report and labels.LABEL not in flow.metadata:
            labels.adopt(flow, report)
            labels.label(flow, report)

    error = response
