"""What a client finds in a reply, in no protocol. Each dialect's `replies` fills it in."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.support.script import Search, Source, Usage


class Found(NamedTuple):
    """One search. Where the protocol has no error codes, `error` is "failed"."""

    query: str | None
    urls: list
    error: str | None = None


@dataclass(eq=False)
class Reply:
    """Two replies are equal if they say the same, whatever their ids and signatures."""

    text: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)  # a `script.Call` for each call that the client would run
    found: list = field(default_factory=list)  # a `Found` for each search
    citations: list = field(default_factory=list)  # url, title, and the text that each is attached to
    stop: str | None = None  # in the words of `script.Stop`
    usage: Usage | None = None
    error: str | None = None

    signatures: list = field(default_factory=list)  # the opaque values that come with reasoning
    kinds: list = field(default_factory=list)  # the types of its blocks or items
    entries: list = field(default_factory=list, repr=False)  # what the client appends to its history
    whole: dict = field(default_factory=dict, repr=False)  # the reply in its JSON form
    result: object = field(default=None, repr=False)  # the offline exchange that it came from

    def __eq__(self, other):
        aspects = ("text", "reasoning", "called", "found", "citations", "stop", "usage", "error")
        return isinstance(other, Reply) and all(getattr(self, name) == getattr(other, name) for name in aspects)

    @property
    def called(self):
        """The name and arguments of each call."""
        return [(call.name, call.arguments) for call in self.calls]

    @property
    def ids(self):
        return [call.id for call in self.calls]

    @property
    def searches(self):
        """Each search as a `script.Search`, with the URLs of its sources, or "failed" in their place."""
        return [Search(found.query, "failed" if found.error else found.urls) for found in self.found]

    @property
    def cited(self):
        return [Source(url, title) for url, title, _ in self.citations]

    @property
    def cited_urls(self):
        return [url for url, _, _ in self.citations]

    @property
    def tokens(self):
        """The whole prompt, and the output."""
        return self.usage.input, self.usage.output


def parsed(arguments):
    """A call's arguments as JSON, or as they came if they are not JSON."""
    try:
        return json.loads(arguments)
    except (ValueError, TypeError):
        return arguments


def stop_word(reason, spellings):
    """The word that `script.Stop` has for a protocol's stop reason, or the reason itself if it has none."""
    return next((word for word, spelling in spellings.items() if spelling == reason), reason)
