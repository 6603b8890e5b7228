"""What a finish reason means. Gateways pass on each vendor's own word, in whichever protocol they speak."""

import re

from toolbridge.model.events import Stop
from toolbridge.wire.errors import upstream_failure

_LENGTH = (
    "length",
    "model_length",
    "max_tokens",
    "max_output_tokens",
    "max_completion_tokens",
    "token_limit",
    "context_length_exceeded",
    "model_context_window_exceeded",
)
_REFUSAL = (
    "content_filter",
    "content_filtered",
    "refusal",
    "sensitive",
    "guardrail_intervened",
    "safety",
    "image_safety",
    "recitation",
    "blocklist",
    "prohibited_content",
    "spii",
)
_FAILURE = re.compile(
    "error|fail|abort|cancel|timeout|timed_out|malformed|unexpected_tool_call|too_many_tool_calls|insufficient_"
)


def read_stop(reason: object) -> Stop:
    """The stop that a finish reason stands for. Raises the upstream's failure if it says that the reply broke off.

    A word that is not known counts as a normal end, for which servers have many.
    """
    word = str(reason).lower().replace("-", "_").replace(" ", "_")
    if word in _LENGTH:
        return "length"
    if word in _REFUSAL:
        return "refusal"
    if _FAILURE.search(word):
        raise upstream_failure(f"the upstream broke off its reply with the finish reason `{str(reason)[:100]}`")
    return "done"
