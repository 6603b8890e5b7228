"""What a model says, in no protocol. A script is a list of these steps, and `wire` spells it out.

[Search("tides", [TIDES]), Text("High tide is at six.", cites=[TIDES]), Usage(input=900)]
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

_numbers = count(1)


def fresh_id(prefix):
    return f"{prefix}_{next(_numbers):06}"


@dataclass
class Source:
    url: str
    title: str


@dataclass
class Text:
    text: str
    cites: Sequence[Source] = ()


@dataclass
class Reasoning:
    text: str
    signature: str = "c2lnbmF0dXJl"


@dataclass
class Call:
    """A call to one of the client's tools. Only Responses has `namespace` and the kinds "custom" and "tool_search"."""

    name: str
    arguments: dict | str = field(default_factory=dict)
    id: str = field(default_factory=lambda: fresh_id("call"))
    namespace: str | None = None
    kind: str = "function"

    @property
    def raw(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Search:
    """A hosted web search. Chat Completions shows none, only the citations."""

    query: str
    sources: Sequence[Source] = ()


@dataclass
class Usage:
    """`input` includes `cached`, and `output` includes `reasoning`."""

    input: int = 20
    output: int = 10
    cached: int = 0
    reasoning: int = 0


@dataclass
class Stop:
    """One of "end", "calls", "length" and "refusal", or for Messages "pause". The first two need not be stated."""

    reason: str


def unpack(script):
    """A script's content, usage and stop reason."""
    content = [step for step in script if not isinstance(step, Usage | Stop)]
    usage = next((step for step in script if isinstance(step, Usage)), Usage())
    natural = "calls" if any(isinstance(step, Call) for step in content) else "end"
    return content, usage, next((step.reason for step in script if isinstance(step, Stop)), natural)
