"""What a flow keeps of its exchange, and the log line made from that."""

import logging
import time
import zlib
from collections.abc import Callable

from mitmproxy import http

from toolbridge.exchange.report import Report, notice_list, plain
from toolbridge.model.json import Json
from toolbridge.model.limits import MAX_REQUEST
from toolbridge.model.text import printable
from toolbridge.proxy import labels
from toolbridge.wire.compression import decompress

KEY = "toolbridge"  # in flow.metadata
_CHECKSUM = "toolbridge_checksum"  # there too, of a streamed reply as the client got it
_NAMES_SHOWN = 3

type Redact = Callable[[str], str]

logger = logging.getLogger("toolbridge")


# The flow


def begin_replay(flow: http.HTTPFlow) -> None:
    """Forget a flow's last run."""
    labels.adopt(flow, flow.metadata.get(KEY, {}))
    labels.clear(flow)
    flow.metadata[KEY] = {}
    flow.metadata.pop(_CHECKSUM, None)


def attach(flow: http.HTTPFlow, report: Report, redact: Redact, running: Json | None = None) -> None:
    """Attach the report to a flow, label the flow, and take the keys out of its bodies.

    Those bodies are only copies, to be shown or saved, so a reply that holds a key must already have been sent.
    `running` has the number and the age of a flow whose exchange is not over yet.
    """
    redacted = flow.metadata.get(KEY, {}).get("redacted", False)  # while it ran

    def redact_and_note(text: str) -> str:
        nonlocal redacted
        result = redact(text)
        redacted = redacted or result != text
        return result

    saved = report.saved(redact_and_note, running is not None)
    if report.keeps_bodies:
        _redact_body(flow.request, redact_and_note)
        if flow.response:
            _redact_body(flow.response, redact_and_note)
    saved["redacted"] = redacted
    if running:
        saved["running"] = running
    elif report.keeps_bodies and flow.response and flow.response.stream:
        flow.metadata[_CHECKSUM] = _checksum(flow.response)
    flow.metadata[KEY] = saved
    labels.label(flow, saved)


def was_edited_too_late(flow: http.HTTPFlow) -> bool:
    """Whether a reply has been changed since it was streamed to the client."""
    as_sent = flow.metadata.get(_CHECKSUM)
    if as_sent is None or flow.response is None or labels.BODIES_DROPPED in flow.metadata:
        return False
    return bool(as_sent != _checksum(flow.response))


def _checksum(response: http.Response) -> int:
    return zlib.crc32(response.raw_content or b"")


def holds_key(body: bytes, report: Report, redact: Redact) -> bool:
    """Whether `attach` would change this body."""
    return report.keeps_bodies and _redacted(body, redact) != body


def _redact_body(message: http.Message, redact: Redact) -> None:
    try:
        body = decompress(message.raw_content or b"", message.headers.get("content-encoding", ""), MAX_REQUEST)
    except ValueError:
        body = message.raw_content or b""
    redacted = _redacted(body, redact)
    if redacted != body:
        message.headers.pop("content-encoding", None)
        message.content = redacted


def _redacted(body: bytes, redact: Redact) -> bytes:
    """Keys are ASCII, and Latin-1 takes any other byte there and back."""
    return redact(body.decode("latin-1")).encode("latin-1")


# The log


def worth_telling(flow: http.HTTPFlow) -> Json | None:
    """The report of a bridged request that named a model or failed, and None for any other flow."""
    report: Json | None = flow.metadata.get(KEY)
    if not report or not (report["model"] or report["error"]):
        return None
    if flow.request.method == "HEAD":
        return None  # Claude Code starts with one, to see whether anything answers
    return report


def log(flow: http.HTTPFlow) -> None:
    """Log one line for a bridged request that has ended."""
    report = worth_telling(flow)
    if not report:
        return
    level = logging.WARNING if report["error"] else logging.INFO
    if logger.isEnabledFor(level):
        logger.log(level, " | ".join(_facts(flow, report)), extra={"report": report})


def log_passed_on(flow: http.HTTPFlow) -> None:
    """Log a call that went to an API host unbridged, so that the user can see what the vendor got."""
    request = flow.request
    path = _bare_path(request)
    if request.method == "POST" or "/v1/" in path:
        call = plain(f"{request.method} {request.pretty_host}{path}"[:300])
        outcome = f"HTTP {flow.response.status_code}" if flow.response else "no reply"
        logger.info(f"not bridged: {call} | {outcome} | {_duration(flow)}")


def route(report: Json) -> str:
    """What the client asked for, and who answered or failed last."""
    asked = f"{report['client']} {report['model'] or 'request'}"
    return f"{asked} -> {report['upstream']}" if report["upstream"] else asked


def tokens(report: Json) -> str | None:
    usage = report["usage"]
    if usage and (usage["input"] or usage["output"]):
        return f"{usage['input']} in ({usage['cached']} cached), {usage['output']} out"
    return None


def _facts(flow: http.HTTPFlow, report: Json) -> list[str]:
    """The parts of a log line, less those with nothing to say."""
    heading = route(report)
    if not report["model"]:
        heading += f" at {_bare_path(flow.request)}"
    facts = [plain(heading[:300])]
    facts += [f"after {plain(failed)}" for failed in report["passed_over"]]
    if report.get("resting"):
        facts.append(f"resting: {plain('; '.join(report['resting'])[:300])}")
    adjusted = [key for failed in report.get("failed_attempts", ()) for key in failed["adjustment"] or ()]
    if adjusted:
        facts.append(f"asked again with: {', '.join(dict.fromkeys(adjusted))}")
    spent = tokens(report)
    if spent:
        facts.append(spent)
    if report["searches"]:
        facts.append(f"searches: {report['searches']}")
    if report["names"]:
        facts.append(f"renamed: {_renamed(report['names'])}")
    if report["notices"]:
        facts.append(f"notices: {notice_list(report['notices'])}")
    if report["error"] or flow.error:
        message = report["message"] or str(flow.error)
        facts.append(f"{report['error'] or 'cancelled'}: {printable(message[:500])}")
    return [*facts, _duration(flow)]


def _renamed(names: dict[str, str]) -> str:
    first = list(names.items())[:_NAMES_SHOWN]
    shown = ", ".join(f"{plain(name[:80])} as {plain(wire)}" for name, wire in first)
    others = len(names) - len(first)
    return f"{shown} and {others} more" if others else shown


def _bare_path(request: http.Request) -> str:
    """The path without its query, which may hold a key."""
    return request.path.partition("?")[0]


def _duration(flow: http.HTTPFlow) -> str:
    ended = (flow.response and flow.response.timestamp_end) or time.time()
    return f"{ended - flow.request.timestamp_start:.2f} s"
