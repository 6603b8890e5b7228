"""The interface of a protocol, filled in for Messages."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from toolbridge.model.errors import Failure
from toolbridge.model.json import Json, need
from toolbridge.model.parts import Text
from toolbridge.model.request import Request, Turn
from toolbridge.profile import Target
from toolbridge.protocols.base.interface import Action, Endpoint, Fold, Layout, WireProtocol
from toolbridge.protocols.base.joining import Joiner
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.base.writing import ReplyWriter, Restorer
from toolbridge.protocols.messages import outcomes, thinking
from toolbridge.protocols.messages.errors import write_error
from toolbridge.protocols.messages.fields import TABLES
from toolbridge.protocols.messages.fold import MessagesFold, unfold
from toolbridge.protocols.messages.joining import MessagesJoiner
from toolbridge.protocols.messages.read_reply import MessagesReader
from toolbridge.protocols.messages.read_request import read_request
from toolbridge.protocols.messages.relay import MessagesRelay
from toolbridge.protocols.messages.traits import TRAITS, MessagesDialect
from toolbridge.protocols.messages.write_reply import MessagesWriter
from toolbridge.protocols.messages.write_request import write_request

_COUNTED = ("model", "messages", "system", "tools", "tool_choice", "output_config")
_CLAUDE_CODE = ("claude-cli", "claude-code")  # how its `user-agent` begins
_LEAD_IN = "Perform a web search for the query: "  # how its search request begins


class Messages(WireProtocol):
    traits = TRAITS
    dialect = MessagesDialect
    fields = TABLES
    types = outcomes.TABLES
    paths: ClassVar = {Action.ANSWER: "/messages", Action.COUNT_TOKENS: "/messages/count_tokens"}
    layout = Layout(instructions=("system",), history=("messages",), answer=("error", "content"))
    key_header = "x-api-key"

    def recognises(self, headers: Mapping[str, str]) -> bool:
        return "anthropic-version" in headers

    def is_unwatched(self, request: Request, headers: Mapping[str, str]) -> bool:
        """Whether it is one of Claude Code's web searches, of which it uses only the finished reply."""
        return request.only_searches and headers.get("user-agent", "").startswith(_CLAUDE_CODE)

    def bare_query(self, request: Request, headers: Mapping[str, str]) -> str | None:
        """The query in Claude Code's search request, whose one message is a fixed lead-in and then the query."""
        turns = [turn for turn in request.turns if turn.role != "system"]
        match turns:
            case [Turn(role="user", parts=[Text(text=text)])]:
                if text.startswith(_LEAD_IN) or self.is_unwatched(request, headers):
                    return text.removeprefix(_LEAD_IN)
        return None

    def read_request(self, body: Json, endpoint: Endpoint) -> Request:
        return read_request(body)

    def reply_writer(self, request: Request) -> ReplyWriter:
        return MessagesWriter(request)

    def relay(self, request: Request, restorer: Restorer) -> ReplyWriter:
        return MessagesRelay(request, restorer)

    def fold(self) -> Fold:
        return MessagesFold()

    def joiner(self) -> Joiner:
        return MessagesJoiner()

    def write_error(self, failure: Failure) -> tuple[int, Json]:
        return write_error(failure)

    def write_request(self, request: Request, target: Target, stream: bool) -> Json:
        return write_request(request, target, stream)

    def unfold(self, reply: Json) -> Iterable[Json]:
        return unfold(reply)

    def reply_reader(self, request: Request, relaying: bool, awaits_citations: bool) -> ReplyReader:
        return MessagesReader(request, relaying, awaits_citations)

    def headers_for(self, body: Json) -> dict[str, str]:
        return thinking.headers_for(body)

    def write_count_request(self, body: Json, request: Request, model: str) -> Json:
        return {key: body[key] for key in request.original or _COUNTED if key in body}

    def read_count(self, reply: Json) -> int:
        return need(reply, "input_tokens", int)

    def write_count(self, tokens: int) -> Json:
        return {"input_tokens": tokens}
