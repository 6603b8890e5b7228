"""Arranging a history the way that upstreams want it."""

from collections.abc import Iterable
from itertools import groupby, takewhile

from toolbridge.model.parts import Part, Result, Text
from toolbridge.model.request import Turn


def split_system(turns: list[Turn]) -> tuple[list[Turn], list[Turn]]:
    """The system prompt, and the rest. A later system message stays in place: hoisting it would bust the cache."""
    prompt = list(takewhile(lambda turn: turn.role == "system", turns))
    return prompt, turns[len(prompt) :]


def alternate(turns: list[Turn]) -> list[Turn]:
    """Join each run of assistant turns, and put all the results that answer it directly after it."""
    arranged: list[Turn] = []
    for by_assistant, group in groupby(turns, key=lambda turn: turn.role == "assistant"):
        run = list(group)
        if len(run) == 1 and (by_assistant or len(run[0].parts) == 1):
            arranged += run
        elif by_assistant:
            own = any(turn.raw for turn in run)
            arranged += run if own else [Turn("assistant", [part for turn in run for part in turn.parts])]
        else:
            arranged += _results_first(run)
    return arranged


def _results_first(run: list[Turn]) -> list[Turn]:
    results: list[Part] = [part for turn in run for part in turn.parts if isinstance(part, Result)]
    if not results:
        return run
    first = next(turn for turn in run if results[0] in turn.parts)
    emptied = {turn for turn in run if turn.parts and all(isinstance(part, Result) for part in turn.parts)}
    for turn in run:
        turn.parts = [part for part in turn.parts if not isinstance(part, Result)]
    first.parts[:0] = results
    return [first, *(turn for turn in run if turn is not first and turn not in emptied)]


def text_of(parts: Iterable[Part], separator: str = "\n\n") -> str:
    return separator.join([part.text for part in parts if isinstance(part, Text) and part.text])


def flagged(result: Result) -> list[Part]:
    """A result's content, for protocols whose results have no error flag."""
    if not result.error:
        return result.content
    return [Text(f"Error: {text_of(result.content)}"), *(part for part in result.content if not isinstance(part, Text))]
