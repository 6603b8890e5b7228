"""Whether a place in a text is inside code or marked reasoning, where a call is only being shown or considered."""

import re

from toolbridge.rules.mending.marks import MARKS

_CLOSINGS = {mark.opening: mark.closing for mark in MARKS if mark.closing}
_MARKS = "|".join(re.escape(mark) for pair in _CLOSINGS.items() for mark in pair)
_TOKEN = re.compile(
    rf"""[\n\r](?P<margin>(?:[ \t>]|[-*+][ \t]|\d++[.)][ \t])*+)
        (?P<fence>`{{3,}}+(?![^\n`]*+`)|~{{3,}}+)(?P<bare>[ \t]*+(?=[\n\r]))?
      | (?P<blank_line>\n[ \t\r]*+(?=\n))
      | (?P<escapes>\\++)?(?P<backticks>`++)
      | \\++
      | {_MARKS}""",
    re.VERBOSE,
)
_SHOWN_LINE = re.compile(r" *>|(?: {4}|\t)\s*\Z")  # the start of one that is quoted, or indented as code
_LONGEST_MARGIN = 100  # characters
_MOST_EXTRA_INDENT = 3  # of a closing fence. One with more is a line of the code.


class Enclosures:
    """Follows Markdown's fences, code spans and quotations. In doubt, one counts as still open."""

    def __init__(self) -> None:
        self._fence = ""
        self._margin = ""  # what stood before the fence on its line
        self._line = ""  # the start of the latest line
        self._has_words = False
        self._awaited = ""  # the backticks or the mark that would end a span or reasoning
        self._start = "\n"  # the text begins at the start of a line

    @property
    def is_open(self) -> bool:
        is_shown = self._has_words and _SHOWN_LINE.match(self._line)
        return bool(self._fence or self._awaited or is_shown)

    def read(self, text: str) -> None:
        """Take in the next stretch of the text, which must not end inside a run of backticks."""
        for token in _TOKEN.finditer(self._start + text):
            if self._fence:
                self._read_in_fence(token)
            elif self._awaited:
                self._read_in_span(token)
            elif token["fence"]:
                self._open_fence(token)
            elif token["backticks"]:
                escaped = len(token["escapes"] or "") % 2  # a backslash makes one backtick plain text
                self._awaited = token["backticks"][escaped:]
            else:
                self._awaited = _CLOSINGS.get(token[0], "")
        self._start = ""
        self._line = (self._line + text).rpartition("\n")[2][:_LONGEST_MARGIN]
        self._has_words = self._has_words or bool(text.strip())

    def _open_fence(self, token: re.Match[str]) -> None:
        self._fence, self._margin = token["fence"] or "", (token["margin"] or "").expandtabs(4)

    def _read_in_fence(self, token: re.Match[str]) -> None:
        if token["bare"] is None or not token["fence"].startswith(self._fence):
            return
        margin = token["margin"].expandtabs(4)
        is_in_same_quotation = margin.replace(" ", "") == ">" * self._margin.count(">")
        if is_in_same_quotation and len(margin) <= len(self._margin) + _MOST_EXTRA_INDENT:
            self._fence = ""

    def _read_in_span(self, token: re.Match[str]) -> None:
        is_short_span = self._awaited in ("`", "``")  # a longer one is likely a fence that began in mid-line
        if self._awaited in (token[0], token["backticks"], token["fence"]):
            self._awaited = ""
        elif is_short_span and (token["blank_line"] or token["fence"]):
            self._awaited = ""
            self._open_fence(token)
