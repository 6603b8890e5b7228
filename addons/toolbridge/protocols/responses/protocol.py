"""The interface of a protocol, filled in for Responses."""

from collections.abc import Iterable
from typing import ClassVar

from toolbridge.model.errors import Failure
from toolbridge.model.json import Json, need
from toolbridge.model.request import Request
from toolbridge.model.search_commands import SearchCommands
from toolbridge.profile import Target
from toolbridge.protocols.base.interface import Action, Endpoint, Fold, Layout, WireProtocol
from toolbridge.protocols.base.joining import Joiner
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.base.writing import ReplyWriter, Restorer
from toolbridge.protocols.openai_shared.errors import write_error
from toolbridge.protocols.responses import alpha_search, outcomes
from toolbridge.protocols.responses.fields import TABLES
from toolbridge.protocols.responses.fold import ResponsesFold, unfold
from toolbridge.protocols.responses.joining import ResponsesJoiner
from toolbridge.protocols.responses.read_reply import ResponsesReader
from toolbridge.protocols.responses.read_request import read_request
from toolbridge.protocols.responses.relay import ResponsesRelay
from toolbridge.protocols.responses.traits import TRAITS, ResponsesDialect
from toolbridge.protocols.responses.write_reply import ResponsesWriter
from toolbridge.protocols.responses.write_request import write_request

_COUNTED = ("model", "input", "instructions", "tools", "tool_choice", "text", "conversation", "previous_response_id")


class Responses(WireProtocol):
    traits = TRAITS
    dialect = ResponsesDialect
    fields = TABLES
    types = outcomes.TABLES
    paths: ClassVar = {
        Action.ANSWER: "/responses",
        Action.COUNT_TOKENS: "/responses/input_tokens",
        Action.COMPACT: "/responses/compact",
        Action.SEARCH: "/alpha/search",
    }
    layout = Layout(instructions=("instructions",), history=("input",), answer=("error", "output"))
    key_header = "authorization"

    def read_request(self, body: Json, endpoint: Endpoint) -> Request:
        return read_request(body)

    def reply_writer(self, request: Request) -> ReplyWriter:
        return ResponsesWriter(request)

    def relay(self, request: Request, restorer: Restorer) -> ReplyWriter:
        return ResponsesRelay(request, restorer)

    def fold(self) -> Fold:
        return ResponsesFold()

    def joiner(self) -> Joiner:
        return ResponsesJoiner()

    def write_error(self, failure: Failure) -> tuple[int, Json]:
        return write_error(failure)

    def write_request(self, request: Request, target: Target, stream: bool) -> Json:
        return write_request(request, target, stream)

    def unfold(self, reply: Json) -> Iterable[Json]:
        return unfold(reply)

    def reply_reader(self, request: Request, relaying: bool, awaits_citations: bool) -> ReplyReader:
        return ResponsesReader(request, relaying, awaits_citations)

    def write_count_request(self, body: Json, request: Request, model: str) -> Json:
        return {key: body[key] for key in request.original or _COUNTED if key in body}

    def read_count(self, reply: Json) -> int:
        return need(reply, "input_tokens", int)

    def write_count(self, tokens: int) -> Json:
        return {"object": "response.input_tokens", "input_tokens": tokens}

    def write_compaction(self, reply: Json) -> Json:
        kept = {key: reply[key] for key in ("id", "created_at", "output", "usage")}
        return kept | {"object": "response.compaction"}

    def read_search_commands(self, body: Json) -> SearchCommands:
        return alpha_search.read_commands(body)

    def write_search_commands(self, body: Json) -> Json:
        return {key: value for key, value in body.items() if not key.startswith("prompt_cache_")}

    def read_searched_pages(self, reply: Json) -> list[str]:
        return alpha_search.read_pages(reply)

    def write_search_output(self, text: str) -> Json:
        return {"output": text}
