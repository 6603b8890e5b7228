"""Open-weight models served raw begin their text with `<think>...</think>`."""

from toolbridge.model.text import unfinished

_OPEN, _CLOSE = "<think>", "</think>"


class ThinkTags:
    """Splits deltas into reasoning and text. Either tag may be cut anywhere."""

    def __init__(self) -> None:
        self.past = False  # all that follows is text
        self._state = "before"
        self._held = ""

    @property
    def unclosed(self) -> bool:
        """Whether the text began with the opening tag, and the closing one has not come."""
        return self._state == "inside"

    def feed(self, text: str) -> tuple[str, str]:
        text, self._held, thinking = self._held + text, "", ""
        if self._state == "before":
            lead = text.lstrip()
            if lead.startswith(_OPEN):
                self._state, text = "inside", lead.removeprefix(_OPEN)
            elif _OPEN.startswith(lead) and len(text) < 100:
                self._held = text
                return "", ""
        if self._state == "inside":
            thinking, closed, text = text.partition(_CLOSE)
            if not closed:
                self._held = unfinished(thinking, [_CLOSE])
                return thinking.removesuffix(self._held), ""
            self._state = "after"
        text = text.lstrip() if self._state == "after" else text
        self.past = bool(text)
        return thinking, text

    def flush(self) -> tuple[str, str]:
        held, self._held = self._held, ""
        return (held, "") if self._state == "inside" else ("", held)
