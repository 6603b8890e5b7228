"""How `serve` and `run` write their log: as dated text, or as one JSON object to a line."""

import json
import logging
from datetime import datetime

from mitmproxy import ctx
from mitmproxy.addonmanager import Loader
from mitmproxy.log import MitmFormatter

from toolbridge.exchange.outcome import outcome


class DatedLines(MitmFormatter):
    """mitmproxy gives only the time of day, and a service runs for weeks."""

    default_time_format = "%Y-%m-%d %H:%M:%S"


class JsonLines(logging.Formatter):
    """The line of a bridged request has its outcome too. Its `message` is then the error's, if it has one."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created).astimezone().isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "text": record.getMessage()}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        report = getattr(record, "report", None)
        return json.dumps(line | outcome(report) if report else line)


class LogFormat:
    def load(self, loader: Loader) -> None:
        loader.add_option("toolbridge_log_json", bool, False, "Write each line of the log as a JSON object.")

    def configure(self, updated: set[str]) -> None:
        handler = ctx.master.addons.get("termlog").logger
        handler.formatter = JsonLines() if ctx.options.toolbridge_log_json else DatedLines(handler.has_vt_codes)
