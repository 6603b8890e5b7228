"""A request carries an order in its prompt: what the mock is to say, and what it should find in the request.

So the mock keeps no state, and a reply that reaches the wrong client does not match that client's order.
"""

import re
from dataclasses import astuple, dataclass

from tests.support.script import Call, Reasoning, Search, Source, Text

SEARCHES, SOURCES = 5, 10


@dataclass(frozen=True)
class Order:
    kind: str = "text"  # what the deltas hold: "text", "arguments", "reasoning", or "search" for text with citations
    deltas: int = 5
    gap_ms: int = 0
    stream: int = True
    seed: int = 0  # is in every delta
    tools: int = 0
    calls: int = 0
    images: int = 0

    @property
    def prompt(self):
        kind, *numbers = astuple(self)
        return f"order {kind} {' '.join(f'{number:d}' for number in numbers)};"

    @classmethod
    def find(cls, body):
        if found := re.search(rb"order (\w+) ([\d ]+);", body):
            return cls(found[1].decode(), *map(int, found[2].split()))
        return None

    def word(self, index):
        """As long as one of `wire`'s fragments, so that each word is a delta."""
        return f" {self.seed:05x}w{index:05}"

    def script(self):
        words = [self.word(index) for index in range(self.deltas)]
        match self.kind:
            case "text":
                return [Text("".join(words))]
            case "arguments":
                return [Call("tool_0", {"arg0": "".join(words)}, f"call_s{self.seed}")]
            case "reasoning":
                return [Reasoning("".join(words)), Text("Done.")]
            case "search":
                return list(_research(words))


def _research(words):
    """Several searches, each followed by a passage for each of its sources."""
    length = len(words) // (SEARCHES * SOURCES)
    passages = ("".join(words[start : start + length]) for start in range(0, len(words), length))
    for search in range(SEARCHES):
        sources = [Source(f"https://example.com/{search}/{page}", f"Page {page}") for page in range(SOURCES)]
        yield Search(f"query {search}", sources)
        yield from (Text(next(passages), cites=[source]) for source in sources)
