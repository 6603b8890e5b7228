"""The pieces of a conversation, the same in a request's history and in a reply.

`raw` is a piece as the upstream's protocol spells it. A request reader keeps it only when the client speaks that
protocol too, and a writer that finds it changes no more of it than it must. That is how unknown fields pass through.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from toolbridge.model.json import Json
from toolbridge.model.tools import Kind, Tool, ToolName

# Part of every id and envelope that the bridge makes, so that it knows them again. The digit is the format's version.
MARK = "tb1"


class Citation(NamedTuple):
    url: str
    title: str
    start: int = 0  # code points into the text; an empty range is unanchored
    end: int = 0


@dataclass(slots=True, eq=False)
class Text:
    text: str = ""
    raw: Json | None = None
    citations: tuple[Citation, ...] = ()
    phase: str | None = None  # kept only between two Responses peers


@dataclass(slots=True, eq=False)
class Media:
    kind: Literal["image", "file"]
    url: str  # a data: URL, or an address
    name: str | None = None
    detail: str | None = None


@dataclass(slots=True, eq=False)
class Reasoning:
    text: str = ""
    token: str | None = None  # the value of the client's opaque field
    raw: Json | None = None


@dataclass(slots=True, eq=False)
class Call:
    id: str
    tool: ToolName
    arguments: str = ""  # JSON text, or a custom tool's free text
    raw: Json | None = None
    cut: bool = False  # the reply ended before the arguments did
    plaintext: bool = False  # the schema asked for encrypted arguments, and this upstream encrypts nothing


@dataclass(slots=True, eq=False)
class Reference:
    """Loads a deferred tool."""

    tool: ToolName
    raw: Json | None = None


@dataclass(slots=True, eq=False)
class Opaque:
    """Something that only the client's own protocol understands."""

    raw: Json
    references: list[Reference] = field(default_factory=list)  # tool names inside it


@dataclass(slots=True, eq=False)
class Declaration:
    """Tools that join in mid-conversation."""

    tools: list[Tool | Opaque]
    raw: Json | None = None


@dataclass(slots=True, eq=False)
class Result:
    call_id: str
    content: list["Part"]
    raw: Json | None = None
    kind: Kind = "function"
    error: bool = False


class Source(NamedTuple):
    url: str
    title: str | None = None
    age: str | None = None


@dataclass(slots=True, eq=False)
class Search:
    """One use of hosted search, with its result."""

    id: str
    action: Json = field(default_factory=dict)  # query, queries, url, pattern
    sources: list[Source] = field(default_factory=list)
    error: str | None = None  # one of Anthropic's error codes
    findings: str | None = None  # what the model was told, when the bridge ran the search
    round: int = 0  # searches that the model asked for together share one
    mixed: bool = False  # the model called the client's tools in the same round
    token: str | None = None  # the envelope that brings all this back next turn
    raw: list[Json] | None = None

    @property
    def urls(self) -> list[str]:
        return [source.url for source in self.sources] + ([self.action["url"]] if "url" in self.action else [])

    @property
    def names_no_page(self) -> bool:
        return bool(self.error) or not self.urls

    @property
    def kind(self) -> Literal["search", "open_page", "find_in_page"]:
        if "pattern" in self.action:
            return "find_in_page"
        return "open_page" if "url" in self.action and "query" not in self.action else "search"


@dataclass(slots=True, eq=False)
class Compaction:
    """Stands for all the history before it."""

    token: str
    raw: Json | None = None


type Part = Text | Media | Reasoning | Call | Result | Search | Reference | Declaration | Compaction | Opaque
