"""Reading the token counts of a reply."""

from toolbridge.model.events import Usage
from toolbridge.model.json import Json, Malformed, maybe


def _tokens(holder: Json, *keys: str) -> int:
    """The first count that is given under one of `keys`. Some gateways write it with a fraction, or as a string."""
    for key in keys:
        if holder.get(key):
            try:
                return max(int(holder[key]), 0)
            except (TypeError, ValueError, OverflowError) as error:
                raise Malformed(f"`{key}` must be a number") from error
    return 0


def read_usage(usage: Json) -> Usage:
    """Read a reply's `usage`. Gateways mix the field names of Responses and Chat, so both are read in either."""

    inputs = maybe(usage, "input_tokens_details", dict) or maybe(usage, "prompt_tokens_details", dict) or {}
    outputs = maybe(usage, "output_tokens_details", dict) or maybe(usage, "completion_tokens_details", dict) or {}
    prompt = _tokens(usage, "input_tokens", "prompt_tokens")
    output = _tokens(usage, "output_tokens", "completion_tokens")
    if prompt:  # Gemini and xAI count reasoning in the total alone
        output = max(output, _tokens(usage, "total_tokens") - prompt)
    cached = _tokens(inputs, "cached_tokens") or _tokens(usage, "prompt_cache_hit_tokens", "cached_tokens")
    return Usage(prompt, cached, _tokens(inputs, "cache_write_tokens"), output, _tokens(outputs, "reasoning_tokens"))
