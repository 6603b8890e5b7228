"""What a finish reason means. Gateways pass on each vendor's own word, in whichever protocol they speak.

The words are those of Anthropic, Gemini, Bedrock, Cohere, Mistral, DeepSeek, Z.ai and vLLM. They are matched by their
stems, since vendors keep adding variants.
"""

import re

from toolbridge.model.errors import Code, Failure
from toolbridge.model.events import Stop
from toolbridge.wire.errors import upstream_failure

_LENGTH = re.compile(r"length|max_(\w+_)?tokens|token_limit|context_(window|limit)|^(error_)?limit$|^continuation$")
_REFUSAL = re.compile(
    "filter|refus|sensitive|guardrail|safety|moderat|recitation|block|prohibited|policy|toxic|jailbreak"
    "|^(spii|language|model_armor|escalation)$"
)
_FAILURE = re.compile(
    "error|fail|abort|cancel|interrupt|timeout|timed_out|time_limit|overload|unavailable|rate_limit|insufficient_"
)
_SPOILED = re.compile("malformed|invalid|missing|unexpected|too_many_tool|repetition|disabled|^(no_image|image_other)$")
_GEMINIS_OTHER = "OTHER"  # a failure. In lower case, it is what some gateways call any word that they do not know.


def read_stop(reason: object) -> Stop:
    """The stop that a finish reason stands for. Raises the upstream's failure if it says that the reply broke off.

    A word that is not known counts as a normal end, for which servers have many.
    """
    if is_refusal(reason):
        return "refusal"
    if _LENGTH.search(_word(reason)):
        return "length"
    problem = f"broke off its reply with the finish reason `{str(reason)[:100]}`"
    if reason == _GEMINIS_OTHER or _SPOILED.search(_word(reason)):
        raise Failure(Code.bad_reply, f"it {problem}.")  # one reply is spoiled, and the upstream is not down
    if _FAILURE.search(_word(reason)):
        raise upstream_failure(f"the upstream {problem}")
    return "done"


def is_refusal(reason: object) -> bool:
    """Whether a finish reason says that the model or a filter refused to go on."""
    return _REFUSAL.search(_word(reason)) is not None


def _word(reason: object) -> str:
    return str(reason)[:100].lower().replace("-", "_").replace(" ", "_")
