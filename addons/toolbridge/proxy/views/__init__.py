"""Content views: the client's side of a flow beside the upstream's.

They are made from the flow and the report that is saved with it, so a flow from a file shows as a live one does.

    content_views   the three views that mitmproxy is given
    summary         all that the bridge did, at the top of a view
    timings         how long each upstream call took
    requests        all that a view makes of a flow's requests
    cache           where a request stopped repeating the one before it
    sides           two bodies side by side
    tools           each tool beside its counterpart
    bodies          reading a body that may be a stream, cut short or broken
    streams         a stream folded into one message, or listed
    text            plain text in one column or two
"""
