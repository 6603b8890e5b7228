"""What a flow keeps of its exchange, and the log line made from that."""

import logging
import time

from mitmproxy import http

from toolbridge.exchange.report import notice_list, plain
from toolbridge.model.json import Json

KEY = "toolbridge"  # in flow.metadata
REFUSED, FAILED = ":no_entry:", ":x:"

logger = logging.getLogger("toolbridge")


def write(flow: http.HTTPFlow, report: Json) -> None:
    flow.metadata[KEY] = report
    if report["error"]:
        flow.marked = REFUSED if report["refused"] else FAILED
        flow.comment = f"{'refused' if report['refused'] else 'failed'} {report['error']}: {report['message']}"
    elif flow.marked in (REFUSED, FAILED):  # a replay that went well
        flow.marked = flow.comment = ""


def route(report: Json) -> str:
    asked = f"{report['client']} {report['model'] or 'request'}"
    return f"{asked} -> {report['upstream']}" if report["upstream"] else asked


def tokens(report: Json) -> str | None:
    if (usage := report["usage"]) and (usage["input"] or usage["output"]):
        return f"{usage['input']} in ({usage['cached']} cached), {usage['output']} out"
    return None


def log(flow: http.HTTPFlow) -> None:
    report = flow.metadata.get(KEY)
    # Claude Code starts with a HEAD request, to see whether anything answers.
    if not report or not (report["model"] or report["error"]) or flow.request.method == "HEAD":
        return
    if not logger.isEnabledFor(level := logging.WARNING if report["error"] else logging.INFO):
        return
    where = "" if report["model"] else f" at {flow.request.path.partition('?')[0]}"
    facts = [plain(f"{route(report)}{where}"[:300]), *(f"after {plain(failed)}" for failed in report["passed_over"])]
    if spent := tokens(report):
        facts.append(spent)
    if report["searches"]:
        facts.append(f"searches: {report['searches']}")
    if names := report["names"]:
        shown = [f"{plain(name[:80])} as {plain(wire)}" for name, wire in list(names.items())[:3]]
        facts.append(f"renamed: {', '.join(shown)}" + (f" and {len(names) - 3} more" if len(names) > 3 else ""))
    if report["notices"]:
        facts.append(f"notices: {notice_list(report['notices'])}")
    if problem := report["error"] or (flow.error and "cancelled"):
        message = (report["message"] or str(flow.error))[:500]
        facts.append(f"{problem}: {''.join(char if char.isprintable() else repr(char)[1:-1] for char in message)}")
    ended = (flow.response and flow.response.timestamp_end) or time.time()
    facts.append(f"{ended - flow.request.timestamp_start:.2f} s")
    logger.log(level, " | ".join(facts))
