"""Stopping cleanly when the terminal closes.

Left alone, the process would end on the spot: by SIGHUP, or by the `sys.exit` that mitmproxy calls when it cannot write
a line of its log. Either would cut off the `done` hooks, and with them a login's refresh.
"""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import suppress

from mitmproxy import ctx
from mitmproxy.addons.termlog import TermLogHandler


class Terminal:
    def running(self) -> None:
        hang_up = getattr(signal, "SIGHUP", None)  # Windows has none
        if hang_up and signal.getsignal(hang_up) is signal.SIG_DFL:  # under `nohup` it stays ignored
            asyncio.get_running_loop().add_signal_handler(hang_up, ctx.master.shutdown)
        for handler in logging.getLogger().handlers:
            if isinstance(handler, TermLogHandler):
                handler.emit = _stopping_cleanly(handler)  # type: ignore[method-assign, assignment]

    def done(self) -> None:
        """Ignore further orders to stop. One that came while the event loop closes would end in a traceback."""
        for number in signal.Signals:
            if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
                with suppress(NotImplementedError):  # on Windows the loop has no handlers
                    asyncio.get_running_loop().remove_signal_handler(number)
                signal.signal(number, signal.SIG_IGN)


def _stopping_cleanly(handler: TermLogHandler) -> Callable[[logging.LogRecord], None]:
    def emit(record: logging.LogRecord) -> None:
        try:
            TermLogHandler.emit(handler, record)
        except SystemExit:
            ctx.master.shutdown()

    return emit
