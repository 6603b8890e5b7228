"""All that the bridge did for one request, from its report. Reports of version 1 lack the later keys."""

from mitmproxy import http

from toolbridge.model.json import Json, dumps
from toolbridge.proxy import labels, record
from toolbridge.proxy.views.timings import duration, timings


def summary(flow: http.HTTPFlow, report: Json, about_request: Json) -> Json:
    """The facts by name, less those with nothing to say."""
    facts = {
        "route": record.route(report),
        **_state(flow, report),
        "tokens": record.tokens(report),
        **about_request,
        **_calls(report),
        "passed over": report["passed_over"],
        "resting": [f"{name}, for {seconds:g} s more" for name, seconds in report.get("resting", {}).items()],
        "rejected": [_rejection(attempt) for attempt in report.get("failed_attempts", ())],
        "learned": report.get("learned"),
        "searches": report["searches"],
        "searched": [_search(search) for search in report.get("searched", ())],
        "pages": [f"{page['url']}: {page['error'] or 'opened'}" for page in report.get("pages", ())],
        "media": [f"{count} {outcome}" for outcome, count in report.get("media", {}).items()],
        "mended": [{key: text for key, text in mend.items() if text} for mend in report.get("mends", ())],
        "renamed": [f"{name} as {wire}" for name, wire in report["names"].items()],
        "notices": [f"{name} ({why})" if why else name for name, why in report["notices"].items()],
        "note": report.get("redacted") and labels.REDACTION_NOTE,
    }
    return {name: value for name, value in facts.items() if value}


def status(call: Json) -> str:
    if call["status"]:
        return f"HTTP {call['status']}"
    return "no reply yet" if is_under_way(call) else "no reply"


def is_under_way(call: Json) -> bool:
    return call.get("sent_at") is not None and call["ended_at"] is None


def _state(flow: http.HTTPFlow, report: Json) -> Json:
    """How it ended, if not well, or that it has yet to."""
    if report["error"]:
        return {labels.failure_kind(report): f"{report['error']}: {report['message']}"}
    if flow.error:
        return {"cancelled": flow.error.msg}
    running = report.get("running")
    if not running:
        return {}
    so_far = duration(running["seconds"])
    if not flow.live:
        return {"unfinished": f"this copy was made {so_far} after the request began"}
    return {"running": f"for {so_far}. The command `toolbridge.stop {running['number']}` stops it."}


def _calls(report: Json) -> Json:
    running = report.get("running")
    now = running["seconds"] if running else None
    calls = {}
    for number, call in enumerate(report["calls"], 1):
        facts = [f"{call['target']} ({call['protocol']})", status(call), *timings(call, now)]
        calls[f"call {number}"] = ", ".join(facts)
    return calls


def _rejection(attempt: Json) -> str:
    who = f"{attempt['target']} with {attempt['key']}" if attempt["key"] else attempt["target"]
    words = f"{who}: {attempt['message']}"
    if attempt["adjustment"]:
        words += f" (asked again with {dumps(attempt['adjustment']).decode()})"
    return words


def _search(search: Json) -> str:
    found = "1 result" if search["results"] == 1 else f"{search['results']} results"
    return f'"{search["query"]}" on {search["target"]}: {search["error"] or found}'
