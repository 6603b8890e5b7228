"""The only code that imports mitmproxy.

Plain hooks cannot cancel an upstream, keep a client alive, make a second request or fail closed. So the addon puts its
own HTTP layer on each connection. A bridged request then passes through these modules:

    transport   installs the layer
    stream      claims the request, and starts its exchange where mitmproxy would connect to a server
    driver      runs the exchange against the connection pool, in plain asyncio
    live_reply  takes the driver's output back into mitmproxy. For a replayed flow, `replay` does.

`stream` and `live_reply` build on mitmproxy's internals, and keep firing the usual hooks, so that mitmweb, `-w` and
other addons see ordinary flows. Everything that is there only for speed is in `shortcuts`, which can be turned off.
"""
