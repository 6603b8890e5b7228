"""The usage that the client is told, over all the replies that went into its answer."""

from dataclasses import replace

from toolbridge.exchange.outgoing import OutgoingRequest
from toolbridge.exchange.report import Report
from toolbridge.model.events import End, Usage
from toolbridge.rules.tokens import estimate


def usage_of(end: End, outgoing: OutgoingRequest, texts: list[str], report: Report) -> Usage:
    """One reply's usage. Where it is missing it is estimated from `texts`, since a client compacts by it."""
    usage = end.usage
    if end.early:  # the upstream's own count would have come last
        report.notices["usage"] = "estimated because the bridge ended the reply"
        return Usage(input=estimate(outgoing.body), output=max(1, estimate(texts)))
    if not usage.input and not outgoing.plan.relay:
        report.notices["usage"] = "estimated because the upstream gave none"
        return replace(usage, input=estimate(outgoing.body), output=usage.output or estimate(texts))
    return usage


def with_earlier(usage: Usage, earlier: Usage) -> Usage:
    """Add the output of earlier replies. The input stays the last one's, as a sum would make a client compact early."""
    return replace(usage, output=earlier.output + usage.output, reasoning=earlier.reasoning + usage.reasoning)
