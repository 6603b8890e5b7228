"""The tools that a request offers the model, and what it may do with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from toolbridge.model.json import Json

type Kind = Literal[
    "function", "custom", "tool_search", "web_search", "web_fetch", "apply_patch", "shell", "local_shell", "computer"
]

# Tools that a vendor defines and the client runs, and whose calls have a form of their own.
PREDEFINED_KINDS: frozenset[Kind] = frozenset({"apply_patch", "shell", "local_shell", "computer"})


class ToolName(NamedTuple):
    """A tool's whole identity. Two tools may share any two of the three."""

    name: str
    namespace: str | None = None
    kind: Kind = "function"

    def __str__(self) -> str:
        return f"{self.namespace}.{self.name}" if self.namespace else self.name

    @property
    def is_hosted(self) -> bool:
        """Whether the upstream or the bridge runs it. The client runs all others."""
        return self.kind in ("web_search", "web_fetch")


TOOL_SEARCH = ToolName("tool_search", kind="tool_search")
WEB_SEARCH = ToolName("web_search", kind="web_search")
WEB_FETCH = ToolName("web_fetch", kind="web_fetch")


@dataclass(slots=True, eq=False)
class Namespace:
    name: str
    description: str
    original: Json | None = None


@dataclass(slots=True, eq=False)
class Tool:
    """A tool that the model calls by name, and that the client or the bridge runs."""

    name: ToolName
    description: str | None = None
    schema: Json | None = None
    strict: bool = False
    grammar: tuple[str, str] | None = None  # syntax and definition
    deferred: bool = False  # it stays out of sight until a tool search loads it
    group: Namespace | None = None
    original: Json | None = None
    examples: Sequence[Json] = ()  # of its arguments
    is_predefined: bool = False  # its vendor's models know it by heart. The description and schema are for others.


@dataclass(slots=True, eq=False)
class WebSearch:
    """Hosted web search, with the restrictions that the client put on it."""

    allowed_domains: list[str] = field(default_factory=list)
    blocked_domains: list[str] = field(default_factory=list)
    max_uses: int | None = None
    live: bool = True  # false allows cached pages only
    location: Json | None = None  # city, region, country, timezone
    context_size: str | None = None
    untranslatable: list[str] = field(default_factory=list)  # fields that only the client's own protocol can honour
    original: Json | None = None


@dataclass(slots=True, eq=False)
class HostedTool:
    """Any other tool that the upstream is to run. Only a server of the client's own protocol can."""

    type: str
    original: Json
    name: str | None = None
    loads_tools: bool = False  # it is a tool search, through which the upstream itself loads deferred tools
    is_unasked: bool = False  # agents add it to every request, whether or not their user wants it
    members: list[Tool] = field(default_factory=list)  # tools inside it that the client runs, which any upstream takes
    untranslatable: list[str] = field(default_factory=list)  # what may be a restriction, so that it is not withheld


@dataclass(frozen=True, slots=True)
class ToolFilter:
    """Some tools: only those named, or else all but those named."""

    only: bool = False
    names: frozenset[str] = frozenset()

    def admits(self, name: str | None) -> bool:
        """None is a tool whose name is not known. It might be any, so only a filter that admits all admits it."""
        if name is None:
            return not self.only and not self.names
        return (name in self.names) == self.only


@dataclass(frozen=True, slots=True)
class UrlSources:
    """Where in the conversation a URL must be, for web fetch to open it."""

    user_input: bool = True
    client_tools: ToolFilter = field(default_factory=ToolFilter)  # whose results count
    hosted_tools: ToolFilter = field(default_factory=ToolFilter)


@dataclass(slots=True, eq=False)
class WebFetch(HostedTool):
    """Hosted web fetch, with its restrictions. The bridge runs it on a route with `search`.

    On any other route it is a hosted tool like the rest.
    """

    allowed_domains: list[str] = field(default_factory=list)
    blocked_domains: list[str] = field(default_factory=list)
    max_uses: int | None = None
    max_content_tokens: int | None = None
    url_sources: UrlSources = field(default_factory=UrlSources)
    is_direct: bool = True  # the model may call it itself, and not only from code that the upstream runs
    wants_citations: bool = False


type AnyTool = Tool | WebSearch | HostedTool


@dataclass(slots=True, eq=False)
class Choice:
    """Which tools the model may call, and whether it must."""

    mode: Literal["auto", "none", "required"] = "auto"
    tool: ToolName | None = None  # the one tool that must be called
    allowed: list[ToolName] | None = None  # the only tools that may be called
    hosted: list[str] = field(default_factory=list)  # the types of the HostedTools that it names
    original: Json | str | None = None

    def permits(self, tool: ToolName) -> bool:
        if self.mode == "none" or self.tool not in (None, tool):
            return False
        return self.allowed is None or tool in self.allowed

    def permits_hosted(self, tool: HostedTool) -> bool:
        if tool.type in self.hosted:
            return self.mode != "none"
        return self.permits(ToolName(tool.name or tool.type))

    def forces(self, tool: ToolName) -> bool:
        """Whether a call of this very tool is required."""
        return self.mode == "required" and (self.tool == tool or self.allowed == [tool])
