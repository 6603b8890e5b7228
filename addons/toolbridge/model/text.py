from collections.abc import Iterable


def unfinished(text: str, sequences: Iterable[str]) -> str:
    """The longest end of `text` that the next delta could complete to one of `sequences`."""
    longest = ""
    for sequence in sequences:
        start = text.find(sequence[0], max(0, len(text) - len(sequence) + 1))
        while start >= 0 and not sequence.startswith(text[start:]):
            start = text.find(sequence[0], start + 1)
        if start >= 0 and len(text) - start > len(longest):
            longest = text[start:]
    return longest
