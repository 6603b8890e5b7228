"""What a request offers the model."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from toolbridge.model.json import Json

type Kind = Literal["function", "custom", "tool_search", "web_search"]


class ToolName(NamedTuple):
    """A tool's whole identity. Two tools may share any two of the three."""

    name: str
    namespace: str | None = None
    kind: Kind = "function"

    def __str__(self) -> str:
        return f"{self.namespace}.{self.name}" if self.namespace else self.name


TOOL_SEARCH = ToolName("tool_search", kind="tool_search")
WEB_SEARCH = ToolName("web_search", kind="web_search")


@dataclass(slots=True, eq=False)
class Namespace:
    name: str
    description: str
    raw: Json | None = None


@dataclass(slots=True, eq=False)
class Tool:
    """A tool that the client runs."""

    name: ToolName
    description: str | None = None
    schema: Json | None = None
    strict: bool = False
    grammar: tuple[str, str] | None = None  # syntax and definition
    deferred: bool = False
    group: Namespace | None = None
    raw: Json | None = None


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
    raw: Json | None = None


@dataclass(slots=True, eq=False)
class Choice:
    mode: Literal["auto", "none", "required"] = "auto"
    tool: ToolName | None = None  # the one tool that must be called
    allowed: list[ToolName] | None = None  # the only tools that may be called
    raw: Json | str | None = None

    def permits(self, tool: ToolName) -> bool:
        return self.mode != "none" and self.tool in (None, tool) and (self.allowed is None or tool in self.allowed)
