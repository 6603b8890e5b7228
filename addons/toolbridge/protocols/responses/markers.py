"""ChatGPT models sometimes write their private citation markers, U+E200 ... U+E201, into the text."""

import re

OPENER = "\ue200"
_LONGEST = 500
_MARKER = re.compile(f"\ue200[^\ue200\ue201]{{0,{_LONGEST}}}\ue201")


def strip(text: str) -> str:
    return _MARKER.sub("", text) if OPENER in text else text


def shift(text: str, offset: int) -> int:
    """Where an offset into `text` lands once the markers are gone."""
    return len(strip(text[:offset])) if OPENER in text else min(offset, len(text))


class MarkerFilter:
    """Strips markers from deltas, which may cut them anywhere."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, text: str) -> str:
        if not self._held and OPENER not in text:
            return text
        text = self._held + text
        start = text.rfind(OPENER)
        unclosed = "\ue201" not in text[start:] and len(text) - start <= _LONGEST + 1
        self._held = text[start:] if unclosed else ""
        return strip(text[:start] if unclosed else text)

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held
