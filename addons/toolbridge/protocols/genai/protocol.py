"""The interface of a protocol, filled in for Gemini's."""

from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar, cast

from toolbridge.model.errors import Failure
from toolbridge.model.json import Json, dumps, need
from toolbridge.model.request import Request
from toolbridge.profile import Target
from toolbridge.protocols.base.interface import Action, Endpoint, Fold, Layout, WireProtocol
from toolbridge.protocols.base.joining import Joiner
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.base.turns import only_text
from toolbridge.protocols.base.writing import ReplyWriter, Restorer
from toolbridge.protocols.genai import outcomes
from toolbridge.protocols.genai.errors import write_error
from toolbridge.protocols.genai.fields import TABLES
from toolbridge.protocols.genai.fold import GenaiFold, unfold
from toolbridge.protocols.genai.joining import GenaiJoiner
from toolbridge.protocols.genai.paths import read_path, write_path
from toolbridge.protocols.genai.read_reply import GenaiReader
from toolbridge.protocols.genai.read_request import read_request
from toolbridge.protocols.genai.relay import GenaiRelay
from toolbridge.protocols.genai.traits import TRAITS, GenaiDialect
from toolbridge.protocols.genai.write_reply import GenaiWriter
from toolbridge.protocols.genai.write_request import edit_flat, write_request

_GEMINI_CLI = "GeminiCLI"  # how its `user-agent` begins


class Genai(WireProtocol):
    traits = TRAITS
    dialect = GenaiDialect
    fields = TABLES
    types = outcomes.TABLES
    paths: ClassVar = {
        Action.ANSWER: "/models/MODEL:generateContent",
        Action.COUNT_TOKENS: "/models/MODEL:countTokens",
        Action.LIST_MODELS: "/models",
    }
    layout = Layout(
        model=("model", "modelVersion"),
        instructions=("systemInstruction", "system_instruction"),
        history=("contents",),
        answer=("error", "candidates"),
    )
    key_header = "x-goog-api-key"
    key_parameter = "key"
    pause_before_error = 0.25  # Google's SDK for JavaScript sees an error only if it is the whole of one read

    def endpoint_at(self, path: str) -> Endpoint | None:
        asked = read_path(path)
        if asked is None:
            return None
        if asked.stream and "alt=sse" not in path.partition("?")[2].lower():
            return Endpoint(_GenaiWithoutEvents(), asked.action, asked.is_usual, asked.model, stream=False)
        return Endpoint(self, asked.action, asked.is_usual, asked.model, asked.stream)

    def bare_query(self, request: Request, headers: Mapping[str, str]) -> str | None:
        """The one turn of a request from Gemini CLI, which runs each web search as a request of its own."""
        if len(request.turns) != 1 or not headers.get("user-agent", "").startswith(_GEMINI_CLI):
            return None
        return only_text(request.turns[0].parts)

    def read_request(self, body: Json, endpoint: Endpoint) -> Request:
        return read_request(body, endpoint.model or "", bool(endpoint.stream))

    def reply_writer(self, request: Request) -> ReplyWriter:
        return GenaiWriter(request)

    def relay(self, request: Request, restorer: Restorer) -> ReplyWriter:
        return GenaiRelay(request, restorer)

    def encode(self, frames: Iterable[Json]) -> bytes:
        """Frames as events, and an error as bare JSON.

        Gemini CLI takes an error inside an event for an empty chunk, and never shows it.
        """
        return b"".join([(b"%s\n" if frame.get("error") else b"data: %s\n\n") % dumps(frame) for frame in frames])

    def joiner(self) -> Joiner:
        return GenaiJoiner()

    def fold(self) -> Fold:
        return GenaiFold()

    def write_error(self, failure: Failure) -> tuple[int, Json]:
        return write_error(failure)

    def path_for(self, action: Action, model: str, stream: bool) -> str:
        return write_path(action, model, stream)

    def write_request(self, request: Request, target: Target, stream: bool) -> Json:
        return write_request(request, target.profile)

    def edit_body(self, body: Json, edit: Callable[[Json], Json]) -> Json:
        return edit_flat(body, edit)

    def unfold(self, reply: Json) -> Iterable[Json]:
        return unfold(reply)

    def reply_reader(self, request: Request, relaying: bool, awaits_citations: bool) -> ReplyReader:
        return GenaiReader(request, relaying, awaits_citations)

    def write_count_request(self, body: Json, request: Request, model: str) -> Json:
        """The contents alone, or else the whole request, since only there are tools and instructions counted."""
        if list(body) == ["contents"]:
            return body
        return {"generateContentRequest": {"model": f"models/{model.removeprefix('models/')}", **body}}

    def read_count(self, reply: Json) -> int:
        return need(reply, "totalTokens", int)

    def write_count(self, tokens: int) -> Json:
        return {"totalTokens": tokens}

    def write_models(self, names: list[str]) -> Json:
        methods = ["generateContent", "countTokens"]
        return {"models": [{"name": f"models/{name}", "supportedGenerationMethods": methods} for name in names]}


class _GenaiWithoutEvents(Genai):
    """For a client that asks for a stream without `alt=sse`, and so for a JSON array of chunks. It gets one chunk."""

    def fold(self) -> Fold:
        return _ArrayFold()


class _ArrayFold(GenaiFold):
    def result(self) -> Json:
        return cast(Json, [super().result()])
