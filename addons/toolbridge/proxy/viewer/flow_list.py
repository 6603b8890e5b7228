"""Makes the flow list show each flow's label."""

from mitmproxy import ctx, http

from toolbridge.proxy import labels, record

COLUMNS = ["tls", "path", "comment", "status", "time"]


class FlowList:
    def running(self) -> None:
        """mitmweb hides comments by default. Columns that the user chose stay."""
        if "web_columns" in ctx.options and not ctx.options.has_changed("web_columns"):
            ctx.options.update(web_columns=COLUMNS)

    def response(self, flow: http.HTTPFlow) -> None:
        """Label a flow from a file that was saved with no label."""
        report = flow.metadata.get(record.KEY)
        if report and labels.LABEL not in flow.metadata:
            labels.adopt(flow, report)
            labels.label(flow, report)

    error = response
