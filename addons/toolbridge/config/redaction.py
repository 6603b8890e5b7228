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
_EVENT_DATA = re.compile(r"^data:", re.MULTILINE)


def redact(text: str, secrets: Iterable[str]) -> str:
    """Replace each secret, also where it is escaped or where a stream has cut it into pieces."""
    longest_first = sorted((secret for secret in secrets if len(secret) <= len(text)), key=len, reverse=True)
    if "\\" in text or "%" in text:
        longest_first = [spelling for secret in longest_first for spelling in _spellings(secret)]
    for secret in longest_first:
        text = text.replace(secret, REDACTED)
    if longest_first and _EVENT_DATA.search(text):
        return _redact_across_events(text, longest_first)
    return text


def _spellings(secret: str) -> set[str]:
    """How an echo can look in JSON and in a URL."""
    in_json = json.dumps(secret)[1:-1]
    return {secret, in_json, in_json.replace("/", r"\/"), quote(secret), quote(secret, safe="")}


def _redact_across_events(stream: str, secrets: list[str]) -> str:
    """Redact secrets that appear only once the stream's pieces are joined.

    The piece in which a secret starts gets the marker, and later pieces lose their share. Every event stays.
    """
    pieces = list(_STREAMED.finditer(stream))
    joined = "".join(piece[1] for piece in pieces)
    ends = list(accumulate(len(piece[1]) for piece in pieces))  # of each piece, in `joined`

    kept: list[str] = []
    copied = 0  # how much of `stream` is accounted for
    for secret in re.finditer("|".join(map(re.escape, secrets)), joined):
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
