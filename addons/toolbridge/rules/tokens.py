"""Estimating tokens from bytes, with no tokenizer."""

import math
from typing import Any

BYTES_PER_TOKEN = 4
MEDIA_TOKENS = 1600  # about what providers charge for a screenshot


def estimate(value: Any) -> int:
    """A rough count of the tokens in a JSON value, for when the upstream gives none."""
    return math.ceil(_size(value) / BYTES_PER_TOKEN)


def _size(value: Any) -> int:
    """The bytes that a value counts as. An image or a file has a flat price, since its base64 is not read as text."""
    match value:
        case {"type": "base64"} | {"mimeType": str(), "data": str()} | {"mime_type": str(), "data": str()}:
            return MEDIA_TOKENS * BYTES_PER_TOKEN
        case str() if value.startswith("data:") and ";base64," in value[:100]:
            return MEDIA_TOKENS * BYTES_PER_TOKEN
        case str():
            return len(value.encode())
        case dict():
            return sum(len(key) + _size(item) for key, item in value.items())
        case list():
            return sum(map(_size, value))
    return BYTES_PER_TOKEN
