"""Taking keys out of text that is about to be logged, saved or shown."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from urllib.parse import quote

REDACTED = "[redacted]"

# The JSON strings in which the protocols stream a model's words, a few characters to each event.
_STREAMED = re.compile(
    r'"(?:text|delta|content|thinking|reasoning|reasoning_content|partial_json|arguments)": ?"((?:[^"\\]++|\\.)++)"'
)
_SHORTEST_BEGINNING = 8  # of a secret at the end of a stream. Less than this says little but whose key it is.


def redact(text: str, secrets: Iterable[str]) -> str:
    """Replace each secret, also where it is escaped or where a stream has cut it into pieces."""
    is_stream = text.startswith("data:") or "\ndata:" in text
    possible = (secret for secret in secrets if is_stream or len(secret) <= len(text))
    longest_first = sorted(possible, key=len, reverse=True)
    if "\\" in text or "%" in text:
        longest_first = [spelling for secret in longest_first for spelling in _spellings(secret)]
    for secret in longest_first:
        text = text.replace(secret, REDACTED)
    if longest_first and is_stream:
        return _redact_across_events(text, longest_first)
    return text


def _spellings(secret: str) -> set[str]:
    """How an echo can look in JSON and in a URL."""
    in_json = json.dumps(secret)[1:-1]
    return {secret, in_json, in_json.replace("/", r"\/"), quote(secret), quote(secret, safe="")}


def _beginnings(text: str, secrets: list[str]) -> list[str]:
    """The secrets' beginnings that `text` ends with. A running or cut stream may stop inside one."""
    found = []
    for secret in secrets:
        start = text.find(secret[:_SHORTEST_BEGINNING], max(0, len(text) - len(secret)))
        if start >= 0 and secret.startswith(text[start:]):
            found.append(text[start:])
    return found


def _redact_across_events(stream: str, secrets: list[str]) -> str:
    """Redact secrets that appear only once the stream's pieces are joined.

    The piece in which a secret starts gets the marker, and later pieces lose their share. Every event stays.
    """
    pieces = list(_STREAMED.finditer(stream))
    joined = "".join(piece[1] for piece in pieces)
    ends = list(accumulate(len(piece[1]) for piece in pieces))  # of each piece, in `joined`

    kept: list[str] = []
    copied = 0  # how much of `stream` is accounted for
    patterns = [*map(re.escape, secrets), *(rf"{re.escape(begun)}\Z" for begun in _beginnings(joined, secrets))]
    for secret in re.finditer("|".join(patterns), joined):
        replacement = REDACTED
        position = secret.start()
        while position < secret.end():
            index = bisect_right(ends, position)
            start = pieces[index].end(1) - (ends[index] - position)
            length = min(secret.end(), ends[index]) - position
            kept += [stream[copied:start], replacement]
            copied = start + length
            position += length
            replacement = ""
    return "".join([*kept, stream[copied:]])
