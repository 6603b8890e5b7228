"""Matches a schema's `pattern`, an ECMAScript regular expression, without letting it stall the process.

Most patterns go to an engine that takes linear time. Lookaround and backreferences need one that backtracks. The one in
`jsonschema-rs` counts only some of its work against its limit, so these go to `regex`, which stops at a deadline.
"""

import math
import re
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from toolbridge.model.json import Json
from toolbridge.model.limits import MAX_PATTERN_REPEATS, MAX_PATTERN_SECONDS

if TYPE_CHECKING:
    from regex import Pattern

_TOKEN = re.compile(r"\[(?:\\.|[^\]\\])*\]|\\.|\$")  # a class, an escape, or the end of the text
_ESCAPE = re.compile(r"\\.")
_LEAST_REPEATS = re.compile(r"(\)?)\{(\d+)")

# What ECMAScript means by the tokens that Python reads otherwise.
_IN_A_CLASS = {r"\d": "0-9", r"\w": "_0-9A-Za-z"}
_ELSEWHERE = {"$": r"\Z", "[^]": r"[\s\S]"} | {rf"\{letter}": rf"(?a:\{letter})" for letter in "bBdDwW"}


class Stopwatch:
    """The time that all backtracking patterns together may spend on one value."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._seconds_left = MAX_PATTERN_SECONDS
        self.stopped_in: str | None = None  # the pattern that used up the time

    def search(self, source: str, pattern: "Pattern[str]", text: str) -> bool:
        if self.stopped_in is not None:
            return False
        started = time.process_time()
        try:
            found = pattern.search(text, timeout=max(self._seconds_left, 0))
        except (TimeoutError, MemoryError):
            self.stopped_in = source
            return False
        self._seconds_left -= time.process_time() - started
        return found is not None


class PatternKeyword:
    """The `pattern` keyword, in the form that `jsonschema-rs` takes for a keyword of one's own."""

    def __init__(self, stopwatch: Stopwatch, parent: Json, source: str, path: list[str | int]) -> None:
        import jsonschema_rs

        self._source = source
        self._matches: Callable[[str], bool]
        try:
            linear = jsonschema_rs.validator_for({"pattern": source}, pattern_options=jsonschema_rs.RegexOptions())
            self._matches = linear.is_valid
        except ValueError:
            self._matches = partial(stopwatch.search, source, _compile_backtracking(source))

    def validate(self, value: object) -> None:
        if isinstance(value, str) and not self._matches(value):
            raise ValueError(f"the value does not match the pattern `{self._source}`")


def _compile_backtracking(source: str) -> "Pattern[str]":
    import regex

    if _copies_needed(source) > MAX_PATTERN_REPEATS:
        raise ValueError(f"a pattern asks for more than {MAX_PATTERN_REPEATS:,} repeats")
    try:
        return regex.compile(_TOKEN.sub(_in_python, source), cache_pattern=False)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"the pattern is not a regular expression: {error}") from error


def _copies_needed(source: str) -> int:
    """An upper bound on how often `regex` writes out the parts of a pattern, as it does `a` for `a{1000}`."""
    repeats = _LEAST_REPEATS.findall(source)
    of_groups = [max(int(count), 1) for group, count in repeats if group]
    of_characters = [int(count) for group, count in repeats if not group]
    return math.prod(of_groups) * max(sum(of_characters), 1)


def _in_python(match: re.Match[str]) -> str:
    token = match[0]
    if token in _ELSEWHERE:
        return _ELSEWHERE[token]
    if token.startswith("["):
        return _ESCAPE.sub(lambda escape: _IN_A_CLASS.get(escape[0], escape[0]), token)
    return token
