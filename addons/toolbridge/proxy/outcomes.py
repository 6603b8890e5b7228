"""The sub-addon that writes each exchange's outcome to a file, from which `toolbridge run` makes its summary."""

import json
import logging
import os

from mitmproxy import ctx, http
from mitmproxy.addonmanager import Loader

from toolbridge.exchange.outcome import outcome
from toolbridge.proxy import record

logger = logging.getLogger("toolbridge")


class Outcomes:
    def __init__(self) -> None:
        self._path: str | None = None

    def load(self, loader: Loader) -> None:
        meaning = "A file to which toolbridge adds one line of JSON for each bridged request, with no body or key."
        loader.add_option("toolbridge_outcomes", str | None, None, meaning)  # type: ignore[arg-type]

    def configure(self, updated: set[str]) -> None:
        self._path = ctx.options.toolbridge_outcomes

    def response(self, flow: http.HTTPFlow) -> None:
        report = record.worth_telling(flow)
        if not self._path or not report:
            return
        try:
            with open(self._path, "a", encoding="utf-8", opener=_privately) as file:
                file.write(f"{json.dumps(outcome(report))}\n")
        except OSError as error:
            logger.warning(f"toolbridge: toolbridge_outcomes cannot be written: {error.strerror}")

    error = response


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
