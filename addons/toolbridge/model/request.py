"""A client's request, in no protocol's words."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from toolbridge.model.json import Json
from toolbridge.model.parts import Declaration, Part, Result
from toolbridge.model.tools import AnyTool, Choice, HostedTool, Tool, WebSearch
from toolbridge.model.traits import Feature, Traits

type Role = Literal["system", "user", "assistant"]


@dataclass(slots=True, eq=False)
class Turn:
    """One message of the history."""

    role: Role
    parts: list[Part]
    original: Json | None = None
    speaker: str | None = None  # who is speaking, where several share a role
    is_prefill: bool = False  # it is the beginning of the answer, which the model is to continue
    has_settings: bool = False  # its original changes a setting, so it matters to a peer even with no content


@dataclass(slots=True, eq=False)
class Format:
    """Structured output. With no schema, any JSON object."""

    schema: Json | None
    name: str = "output"
    description: str | None = None
    strict: bool = True
    original: Json | None = None


@dataclass(slots=True, eq=False)
class Updates:
    """Settings that the history has changed. They replace the request's own on an upstream that would not see them."""

    needs: str  # the entry in `tool_kinds` that an upstream must have to read them in the history
    effort: str | None = None
    format: Format | None = None
    sets_format: bool = False  # if so, no `format` means plain text


class Finding(NamedTuple):
    """What becomes of a field that only the client's own protocol is sure to take, when the upstream speaks another."""

    outcome: Literal["dropped", "refused", "malformed"]
    advice: str = ""  # of a refusal, what to do instead. Of a malformed field, what is wrong with it.
    unless: Feature | None = None  # it is translated after all for an upstream that carries this
    needs: str | None = None  # it is refused between two peers too, unless the upstream's `tool_kinds` has this
    kind: str | None = None  # the protocol's own code for the refusal, on which its clients act


@dataclass(slots=True, eq=False)
class Request:
    """A request reads the same whichever upstream it will go to.

    The rules then change it in place for one target, so each attempt starts from a fresh reading. Nothing ever changes
    the JSON that it was read from.
    """

    client: Traits
    model: str
    stream: bool = False  # the client wants a stream. The upstream may be asked for one in any case.

    instructions: list[Part] = field(default_factory=list)  # the system prompt, where that is a field of its own
    turns: list[Turn] = field(default_factory=list)
    tools: list[AnyTool] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)  # those that are among the turns' parts

    choice: Choice | None = None
    parallel: bool | None = None
    max_tokens: int | None = None
    stop: list[str] = field(default_factory=list)
    format: Format | None = None

    effort: str | None = None
    thinking: Literal["shown", "hidden", "off"] | None = None
    thinking_budget: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    verbosity: str | None = None
    cache_key: str | None = None
    report_usage: bool = True
    updates: Updates | None = None

    compact: bool = False  # the client wants the history compacted, not answered
    continues: str | None = None  # the id of a reply that the upstream has stored, and that this request follows
    is_partial: bool = False  # some of its history is stored at the upstream, so a result's call may be there
    is_resumed: bool = False  # its last turn is one that the upstream paused, and is to go on with
    earlier_output: int = 0  # the tokens of replies to it that were thrown away, which count in its usage
    several_answers: str | None = None  # the name of the field that asks for more than one answer, if any does
    needs_relay: list[str] = field(default_factory=list)  # fields whose output is lost if the reply is written afresh
    findings: dict[str, Finding] = field(default_factory=dict)  # by the field's name
    notices: dict[str, str] = field(default_factory=dict)  # what was dropped or adapted, and optionally why
    original: Json | None = None

    @property
    def native(self) -> bool:
        """Whether it goes to an upstream of the client's own protocol. For any other, it loses its `original`."""
        return self.original is not None

    @property
    def search(self) -> WebSearch | None:
        return next((tool for tool in self.tools if isinstance(tool, WebSearch)), None)

    @property
    def only_searches(self) -> bool:
        """Whether web search is its only tool."""
        if not self.tools or self.declarations:
            return False
        return all(isinstance(tool, WebSearch) for tool in self.tools)

    @property
    def requires_call(self) -> bool:
        """Whether its `tool_choice` forces the model to call a tool."""
        return self.choice is not None and self.choice.mode == "required"

    def parts(self) -> list[Part]:
        """Every part of the history in order, those inside results included."""
        parts: list[Part] = []
        for turn in self.turns:
            for part in turn.parts:
                parts.append(part)
                if isinstance(part, Result):
                    parts += part.content
        return parts

    def all_tools(self) -> list[AnyTool]:
        """Every tool, wherever it is declared, in order."""
        return [*self.tools, *(tool for declaration in self.declarations for tool in declaration.tools)]

    def client_tools(self) -> list[Tool]:
        """The tools that the model calls by name, wherever they are declared."""
        return [tool for tool in self.all_tools() if isinstance(tool, Tool)]

    def hosted_tools(self) -> list[HostedTool]:
        """The tools other than search that the upstream is to run, wherever they are declared."""
        return [tool for tool in self.all_tools() if isinstance(tool, HostedTool)]

    def notice(self, name: str, why: str = "") -> None:
        """Record that `name` was dropped or adapted. The first reason stands."""
        self.notices.setdefault(name, why)
