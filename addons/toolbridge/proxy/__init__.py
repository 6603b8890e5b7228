"""The only code that imports mitmproxy.

Plain hooks cannot cancel an upstream, keep a client alive, make a second request or fail closed. So the addon puts its
own HTTP layer on each connection. `layer`, `stream`, `upstream` and `replay` subclass mitmproxy's internals for that,
and keep firing the usual hooks, so that mitmweb, `-w` and other addons see ordinary flows.

`sockets`, `http1` and `hooks` are there for speed. `tests/proxy/test_shortcuts.py` holds them to mitmproxy's own way.
"""
