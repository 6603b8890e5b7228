"""How long an upstream call took, in words. Its times are seconds since the exchange began. Old flows have none."""

from toolbridge.model.json import Json

_SHORTEST_STREAM = 0.02  # seconds. A reply that took less came all at once, which says nothing of the model's pace.


def timings(call: Json, now: float | None) -> list[str]:
    """`now` is the time at which a running flow's report was made, and None for a finished flow."""
    sent_at = call.get("sent_at")
    if sent_at is None:
        return []
    facts = _connection(call)
    if call.get("first_token_at") is not None:
        facts.append(f"first token after {duration(call['first_token_at'] - sent_at)}")
    elif call["head_at"] is not None:
        facts.append(f"headers after {duration(call['head_at'] - sent_at)}")

    if call["ended_at"] is not None:
        facts += [*_pace(call), f"{duration(call['ended_at'] - sent_at)} in all"]
    elif now is not None:
        facts.append(_waiting(call, now))
    return facts


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def _connection(call: Json) -> list[str]:
    if call["stale"]:
        return ["reused connection, which had closed"]
    if call["reused"]:
        return ["reused connection"]
    if call["connect_seconds"]:
        return [f"new connection in {duration(call['connect_seconds'])}"]
    return []


def _pace(call: Json) -> list[str]:
    tokens, first_token_at = call.get("output_tokens"), call.get("first_token_at")
    if not tokens or first_token_at is None:
        return []
    streaming = call["ended_at"] - first_token_at
    if streaming >= _SHORTEST_STREAM:
        return [f"{tokens / streaming:,.0f} tokens/s"]
    whole_call = call["ended_at"] - call["sent_at"]
    return [f"{tokens / whole_call:,.0f} tokens/s over the whole call"] if whole_call else []


def _waiting(call: Json, now: float) -> str:
    so_far = duration(now - call["sent_at"])
    last_byte_at = call.get("last_byte_at")
    if last_byte_at is None:
        return f"has waited {so_far}"
    return f"{so_far} so far, last byte {duration(max(0, now - last_byte_at))} ago"
