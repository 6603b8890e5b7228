"""The pieces of a conversation. They are the same in a request's history and in a reply.

`original` is a piece as its own protocol spelled it. Only that protocol's writer ever sees it: `rules.crossing` takes
it away when the upstream speaks another. A writer that finds it changes no more of it than it must, which is how
unknown fields pass between two peers. So a rule that changes content makes a new piece, with no `original`.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from toolbridge.model.json import Json
from toolbridge.model.pages import Fetch, Page
from toolbridge.model.tools import HostedTool, Kind, Tool, ToolName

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
    original: Json | str | None = None  # a block, or the bare string that stood in place of a list of blocks
    citations: tuple[Citation, ...] = ()
    phase: str | None = None  # commentary or final answer, kept only between two peers
    replaced: Json | None = None  # between two peers, the original of the image or file that it stands for

    def drop_start(self, length: int) -> None:
        """Take characters off the start of a reply's text, and move its citations with the rest."""
        self.text = self.text[length:]
        self.citations = tuple(
            each._replace(start=max(0, each.start - length), end=max(0, each.end - length)) for each in self.citations
        )


@dataclass(slots=True, eq=False)
class Media:
    """An image or a file."""

    kind: Literal["image", "file"]
    url: str  # a data: URL or an address. It is empty for one that the client's own vendor has stored.
    name: str | None = None
    detail: str | None = None
    caption: str | None = None  # words about it, which the model reads first
    original: Json | None = None
    replaced: Json | None = None  # as a Text's


@dataclass(slots=True, eq=False)
class Reasoning:
    text: str = ""
    token: str | None = None  # the value of the client's opaque field: a signature, or an envelope
    original: Json | None = None
    unsigned: bool = False  # it has text and no signature, which some servers reject
    inline: str | None = None  # how the model wrote it, marks included, if it came at the start of its text


@dataclass(slots=True, eq=False)
class Call:
    id: str
    tool: ToolName
    arguments: str = ""  # JSON text, or a custom tool's free text
    original: Json | None = None
    cut: bool = False  # the reply ended before the arguments did
    plaintext: bool = False  # the schema asked for encrypted arguments, and this upstream encrypts nothing
    broken: bool = False  # its arguments are no JSON object and could not be mended. They come in one delta.
    is_parsed: bool = False  # the client gave the arguments as an object, so they cannot be broken
    is_mended: bool = False  # the arguments were broken, and differ from those in `original`
    is_async: bool = False  # the conversation may go on before its result comes


@dataclass(slots=True, eq=False)
class Result:
    """What a call gave."""

    call_id: str
    content: list["Part"]
    original: Json | None = None
    kind: Kind = "function"
    error: bool = False
    tool: ToolName | None = None  # the tool that was called, as the upstream knows it. The rules fill it in.
    is_interim: bool = False  # the call is still running, and more results will follow


@dataclass(slots=True, eq=False)
class Reference:
    """Loads a deferred tool."""

    tool: ToolName
    original: Json | None = None


@dataclass(slots=True, eq=False)
class Declaration:
    """Tools that join in mid-conversation."""

    tools: list[Tool | HostedTool]
    original: Json | None = None
    needs: str | None = None  # the entry in `tool_kinds` that an upstream must have to take it as it is


@dataclass(slots=True, eq=False)
class ToolChange:
    """Offers a declared tool to the model from here on, or withdraws it."""

    tool: ToolName | None  # None stands for all that have been declared so far
    is_offered: bool
    original: Json | None = None
    needs: str | None = None  # the entry in `tool_kinds` that an upstream must have to take it as it is


@dataclass(slots=True, eq=False)
class Opaque:
    """Something that only the client's own protocol understands as it is."""

    what: str  # its name in a message, such as "content of type `hologram`"
    original: Json
    stand_in: list["Part"] | None = None  # what another protocol gets in its place. With None it is refused.
    notice: str | None = None  # the name of the notice that `stand_in` calls for, if it is only a description
    advice: str = ""  # if it is refused, what to do instead
    is_file: bool = False  # it is an attached file whose text was given, and `stand_in` is that text
    references: list[Reference] = field(default_factory=list)  # tool names inside it
    page: Page | None = None  # the page inside it, if it is the result of an upstream's own web fetch
    needs: str | None = None  # the entry in `tool_kinds` that an upstream must have to take it as it is


class Source(NamedTuple):
    url: str
    title: str | None = None
    age: str | None = None


@dataclass(slots=True, eq=False)
class Search:
    """One use of web search, with its result."""

    id: str
    action: Json = field(default_factory=dict)  # any of query, queries, url and pattern
    sources: list[Source] = field(default_factory=list)
    error: str | None = None  # one of Anthropic's error codes
    findings: str | None = None  # what the model was told, when the bridge ran the search
    round: int = 0  # searches that the model asked for together share one
    mixed: bool = False  # the model called the client's tools in the same round
    token: str | None = None  # the envelope that brings all this back next turn
    original: list[Json] | None = None

    @property
    def urls(self) -> list[str]:
        """Its sources, and the page that it opened."""
        urls = [source.url for source in self.sources]
        if "url" in self.action:
            urls.append(self.action["url"])
        return urls

    @property
    def was_denied(self) -> bool:
        """Whether it came past the limit on uses, and so was never run."""
        return self.error == "max_uses_exceeded"

    @property
    def names_no_page(self) -> bool:
        return bool(self.error) or not self.urls

    @property
    def kind(self) -> Literal["search", "open_page", "find_in_page"]:
        if "pattern" in self.action:
            return "find_in_page"
        if "url" in self.action and "query" not in self.action:
            return "open_page"
        return "search"


@dataclass(slots=True, eq=False)
class Compaction:
    """Stands for all the history before it. With no token, it asks for that history to be compacted."""

    token: str
    original: Json | None = None


type Part = (
    Text
    | Media
    | Reasoning
    | Call
    | Result
    | Search
    | Fetch
    | Reference
    | Declaration
    | ToolChange
    | Compaction
    | Opaque
)
