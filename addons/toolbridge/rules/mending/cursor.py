"""Reading text that may still be arriving, so that the outcome is the same wherever the text was cut."""

import re

from toolbridge.rules.mending.syntax import end_of_brackets

_WINDOW = 320  # characters. Any one piece of markup is shorter, with the longest name that a tool can have.
_SPACE = re.compile(r"\s*")


class Undecided(Exception):
    """More text must come before anything can be said."""


class NotACall(Exception):
    """The text is no call, whatever comes next. The cursor stands past all that was taken for one."""


class Cursor:
    """A place in a text. Where the text is not whole and too little has come to decide, its methods raise Undecided."""

    def __init__(self, text: str, position: int, is_whole: bool) -> None:
        self.text = text
        self.position = position
        self._is_whole = is_whole

    def is_at_end(self) -> bool:
        """Whether nothing but white space is left."""
        return self._look_ahead() == len(self.text)

    def take(self, pattern: str) -> re.Match[str] | None:
        """Move past any white space and `pattern`, if that comes next."""
        start = self._look_ahead()
        found = re.compile(pattern).match(self.text, start, start + _WINDOW)
        if found:
            self.position = found.end()
        return found

    def expect(self, pattern: str) -> re.Match[str]:
        found = self.take(pattern)
        if found is None:
            raise NotACall
        return found

    def take_until(self, pattern: str) -> str:
        """Move past the next match of `pattern`, however far off, and return the text before it."""
        found = re.compile(pattern).search(self.text, self.position)
        if found is None:
            raise self._ran_out()
        taken = self.text[self.position : found.start()]
        self.position = found.end()
        return taken

    def take_brackets(self, openings: str) -> str:
        """Move past a bracket that is one of `openings`, and all up to the one that closes it. Returns all that."""
        start = self.expect(f"[{re.escape(openings)}]").start()
        end = end_of_brackets(self.text, start)
        if end is None:
            raise self._ran_out()
        self.position = end
        return self.text[start:end]

    def _look_ahead(self) -> int:
        """Where the next markup would begin. Enough must have arrived to hold any."""
        space = _SPACE.match(self.text, self.position)
        start = space.end() if space else self.position
        if not self._is_whole and len(self.text) - start < _WINDOW:
            raise Undecided
        return start

    def _ran_out(self) -> Exception:
        """What to raise for a value that is not closed. All that follows is inside it, so no call can begin there."""
        if not self._is_whole:
            return Undecided()
        self.position = len(self.text)
        return NotACall()
