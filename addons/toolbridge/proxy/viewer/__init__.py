"""The sub-addons for mitmweb and the console, which show flows while they run and keep them afterwards.

    live          keeps running flows and open tabs up to date, and stops a flow on command
    flow_list     the flow list's columns, labels for flows from a file, and comments across a revert
    late_edits    undoes an edit of a reply that the client already has
    kept_bodies   bounds the memory that finished flows take

Each works through `view`, mitmproxy's addon that holds the flow list. mitmdump has none, and there they do nothing.
"""

from mitmproxy import ctx


def is_mitmweb() -> bool:
    return "web_port" in ctx.options
