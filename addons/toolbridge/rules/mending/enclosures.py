"""Whether a place in a text is inside code or marked reasoning, where a call is only being shown or considered."""

import re

from toolbridge.rules.mending.marks import MARKS

_CLOSINGS = {mark.opening: mark.closing for mark in MARKS if mark.closing}
_MARKS = "|".join(re.escape(mark) for pair in _CLOSINGS.items() for mark in pair)
_TOKEN = re.compile(
    rf"""\n[ \t>]*+(?:[-*+][ ]|\d++[.)][ ])?(?P<fence>`{{3,}}+(?![^\n`]*+`)|~{{3,}}+)(?P<bare>[ \t\r]*+(?=\n))?
      | (?P<blank_line>\n[ \t\r]*+(?=\n))
      | `++
      | {_MARKS}""",
    re.VERBOSE,
)


class Enclosures:
    """Follows Markdown's fences and code spans. In doubt, one counts as still open."""

    def __init__(self) -> None:
        self._fence = ""
        self._awaited = ""  # the backticks or the mark that would end a span or reasoning
        self._start = "\n"  # the text begins at the start of a line

    @property
    def is_open(self) -> bool:
        return bool(self._fence or self._awaited)

    def read(self, text: str) -> None:
        """Take in the next stretch of the text, which must not end inside a run of backticks."""
        for token in _TOKEN.finditer(self._start + text):
            if self._fence:
                self._read_in_fence(token)
            elif self._awaited:
                self._read_in_span(token)
            elif token["fence"]:
                self._fence = token["fence"]
            elif token[0].startswith("`"):
                self._awaited = token[0]
            else:
                self._awaited = _CLOSINGS.get(token[0], "")
        self._start = ""

    def _read_in_fence(self, token: re.Match[str]) -> None:
        if token["bare"] is not None and token["fence"].startswith(self._fence):
            self._fence = ""

    def _read_in_span(self, token: re.Match[str]) -> None:
        is_short_span = self._awaited in ("`", "``")  # a longer one is likely a fence that began in mid-line
        if self._awaited in (token[0], token["fence"]):
            self._awaited = ""
        elif is_short_span and (token["blank_line"] or token["fence"]):
            self._awaited, self._fence = "", token["fence"] or ""
