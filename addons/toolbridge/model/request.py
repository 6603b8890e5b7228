from dataclasses import dataclass, field
from typing import Literal

from toolbridge.model.json import Json
from toolbridge.model.parts import Declaration, Opaque, Part, Result
from toolbridge.model.profile import ProtocolName
from toolbridge.model.tools import Choice, Tool, WebSearch

type Role = Literal["system", "user", "assistant"]


@dataclass(slots=True, eq=False)
class Turn:
    role: Role
    parts: list[Part]
    raw: Json | None = None


@dataclass(slots=True, eq=False)
class Format:
    """Structured output. With no schema, any JSON object."""

    schema: Json | None
    name: str = "output"
    description: str | None = None
    strict: bool = True


@dataclass(slots=True, eq=False)
class Request:
    """One client request, read for one upstream. The rules change it in place, so each attempt reads it afresh."""

    client: ProtocolName | Literal["bridge"]  # the bridge itself asks when it runs a search
    upstream: ProtocolName
    model: str
    stream: bool = False
    turns: list[Turn] = field(default_factory=list)
    tools: list[Tool | WebSearch | Opaque] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)  # those that are among the turns' parts
    choice: Choice | None = None
    parallel: bool | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    stop: list[str] = field(default_factory=list)
    effort: str | None = None
    thinking: Literal["shown", "hidden", "off"] | None = None
    format: Format | None = None
    verbosity: str | None = None
    cache_key: str | None = None
    report_usage: bool = True
    compact: bool = False  # the client wants the history compacted, not answered
    notices: dict[str, str] = field(default_factory=dict)  # what was dropped or adapted, and optionally why
    raw: Json | None = None
    native: bool = field(init=False)  # the client speaks the upstream's protocol

    def __post_init__(self) -> None:
        self.native = self.client == self.upstream

    @property
    def search(self) -> WebSearch | None:
        return next((tool for tool in self.tools if isinstance(tool, WebSearch)), None)

    def parts(self) -> list[Part]:
        """Every part of the history in order, those inside results included."""
        parts: list[Part] = []
        for turn in self.turns:
            for part in turn.parts:
                parts.append(part)
                if type(part) is Result:
                    parts += part.content
        return parts

    def client_tools(self) -> list[Tool]:
        """Those that the client runs, wherever they are declared, in order."""
        later = [tool for declaration in self.declarations for tool in declaration.tools]
        return [tool for tool in (*self.tools, *later) if isinstance(tool, Tool)]

    def notice(self, name: str, why: str = "") -> None:
        self.notices.setdefault(name, why)
