"""Keeping mitmproxy's own log safe, and cheap."""

import logging
import re

from mitmproxy import ctx
from mitmproxy.log import MitmLogHandler

_CONNECTIONS = "mitmproxy.proxy.server"
_TRACING = (_CONNECTIONS, "mitmproxy.proxy.layers.http._http_h2")
_PAYLOAD = re.compile(r"\b(b['\"]|Headers\[|headers=|<HeadersFrame|<RequestReceived).*", re.DOTALL)
_LEVELS = {"error": logging.WARNING, "warn": logging.WARNING, "info": logging.INFO}


def configure(watched: bool) -> None:
    for name in _TRACING:
        tracing = logging.getLogger(name)
        (tracing.addFilter if ctx.options.proxy_debug else tracing.removeFilter)(_without_payloads)
    # Each record is announced to every addon before the terminal filters it. One that nobody will see is not made.
    verbosity = getattr(ctx.options, "termlog_verbosity", None)
    level = logging.NOTSET if watched or _has_other_readers() else _LEVELS.get(str(verbosity), logging.NOTSET)
    for name in ("toolbridge", _CONNECTIONS):
        logging.getLogger(name).setLevel(level)


def _has_other_readers() -> bool:
    own = all(isinstance(handler, MitmLogHandler) for handler in logging.getLogger().handlers)
    return not own or any(hasattr(addon, "add_log") for addon in ctx.master.addons.lookup.values())


def _without_payloads(record: logging.LogRecord) -> bool:
    """`proxy_debug` logs the bytes on every connection, keys included. This leaves the events and takes the bytes."""
    if record.levelno <= logging.DEBUG:
        record.msg, record.args = _PAYLOAD.sub("…", record.getMessage()), ()
    return True
