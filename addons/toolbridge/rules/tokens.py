from typing import Any

BYTES_PER_TOKEN = 4
MEDIA_TOKENS = 1600  # about what providers charge for a screenshot


def estimate(value: Any) -> int:
    """A rough count of the tokens in a JSON value, for when the upstream gives none."""
    return -(-_size(value) // BYTES_PER_TOKEN)


def _size(value: Any) -> int:
    match value:
        case {"type": "base64"}:
            return MEDIA_TOKENS * BYTES_PER_TOKEN
        case str():
            is_media = value.startswith("data:") and ";base64," in value[:100]
            return MEDIA_TOKENS * BYTES_PER_TOKEN if is_media else len(value.encode())
        case dict():
            return sum(len(key) + _size(item) for key, item in value.items())
        case list():
            return sum(map(_size, value))
    return BYTES_PER_TOKEN
