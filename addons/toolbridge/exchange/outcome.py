"""How an exchange ended, as plain data that is safe to print: it holds no body, no header and no key."""

from collections import Counter

from toolbridge.model.json import Json

_COPIED = ("client", "model", "route", "upstream", "usage", "searches", "notices", "passed_over", "error", "message")


def outcome(report: Json) -> Json:
    """The outcome of an exchange, from its saved report.

    Fields are chosen by name, so that one which is added to the report stays out until it is known to be safe.
    """
    calls = report["calls"]
    return {name: report[name] for name in _COPIED} | {
        "refused": report["refused"],
        "scope": report.get("scope"),
        "failed_attempts": report.get("failed_attempts", []),
        "learned": report.get("learned", {}),
        "media": report.get("media", {}),
        "mends": dict(Counter(mend["kind"] for mend in report.get("mends", ()))),
        "upstream_calls": len(calls),
        "seconds": max((call.get("ended_at") or 0 for call in calls), default=0),
    }
