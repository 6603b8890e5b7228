"""Failures: their stable codes, whose they are, and how malformed JSON is blamed on the peer that sent it."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from toolbridge.model.json import Json, Malformed
from toolbridge.model.request import Request

# Whose failure it is. That decides whether another key, another target or no further attempt can help.
type Scope = Literal["request", "key", "model", "upstream", "bridge"]

REFUSED = 400  # a Messages client gets 424 in its place


class Code(Enum):
    """The stable codes of `x-toolbridge-error`, each with its status and meaning."""

    malformed_request = 400, "The body is not a request in the protocol of its path."
    request_too_large = REFUSED, "The body is past the size limit, before or after decompression."
    unauthorized = 401, "`client_key_env` is set, and the request lacks that key."
    forbidden = 403, "The request came from a web page, or another machine asked for something unbridged."
    not_found = 404, "The bridge's own address serves no such path."
    websocket = 426, "A WebSocket upgrade names no model to route. Clients fall back to POST."
    no_route = REFUSED, "No route matches the model."
    unbridged_api = REFUSED, "A batch or a legacy completion names a routed model, and is not sent to the vendor."
    missing_key = REFUSED, "The upstream's key variable or login file is missing or unusable."
    login_expired = REFUSED, "The ChatGPT login cannot be refreshed. Run `codex login`."
    unsupported_field = REFUSED, "A field restricts or shapes the answer, and the upstream cannot honour it."
    unsupported_content = REFUSED, "The history holds content that the upstream could not see."
    unsupported_tool = REFUSED, "A hosted tool, or a version or field of one, cannot be translated."
    allowed_domains = REFUSED, "The upstream cannot apply this allow list."
    blocked_domains = REFUSED, "The upstream cannot apply a block list."
    max_uses = REFUSED, "The upstream cannot limit searches, and cutting the reply could lose tool calls."
    search_unavailable = REFUSED, "The request needs web search, and nothing on its route can search that way."
    engine_setup = REFUSED, "A search engine rejects the key, has JSON turned off, or is not at `base_url`."
    engine_failed = 502, "A search engine is rate-limited, out of credit or down. Only that search fails."
    unreadable_compaction = REFUSED, "The history was compacted by a provider that this upstream is not."
    blocked_source = REFUSED, "The reply named a source that a domain list excludes."
    compressed_sse = REFUSED, "The upstream compressed an event stream although asked not to."
    redirect = REFUSED, "The upstream answered with a redirect, which is never followed."
    context_length_exceeded = REFUSED, "The conversation no longer fits the model. Clients compact it."
    window_too_small = REFUSED, "The server would cut the prompt to fit its window, and compacting cannot help."
    upstream_error = 502, "The upstream reported an error. It keeps its own status and message."
    upstream_unreachable = 502, "No connection could be made, its certificate is bad, or it closed with no reply."
    upstream_timeout = 504, "The upstream was silent for too long."
    bad_reply = 502, "The upstream's reply is not in its protocol, or breaks `tool_choice` or the output format."
    stream_truncated = 502, "The reply ended before it was complete."
    reply_too_large = 502, "The reply, one event of it, or what waits for the client is past the size limit."
    client_timeout = 408, "The client stopped reading its reply for longer than `timeout`."
    too_many_connections = 503, "The bridge has as many sockets open as the system allows it."
    shutting_down = 503, "The bridge was stopped while the request ran."
    internal_error = 500, "A bug in toolbridge. The log has the traceback."

    def __init__(self, status: int, meaning: str) -> None:
        self.status = status
        self.meaning = meaning


class Sent(NamedTuple):
    """A request as an upstream got it."""

    request: Request
    body: Json


@dataclass(eq=False)
class Failure(Exception):
    """Anything that the client is told as an error."""

    code: Code
    message: str
    status: int = 0  # the upstream's, or else the code's
    kind: str | None = None  # the upstream's own code for it
    upstream: str | None = None
    foreign: bool = False  # that upstream speaks another protocol than the client
    headers: dict[str, str] = field(default_factory=dict)
    upstream_body: Json | None = None  # the error as the upstream wrote it, for a client of the same protocol
    scope: Scope | None = None  # left out, it follows from the code and the status
    retry_after: float | None = None  # the seconds that the upstream asks to be left alone for
    lasting: bool = False  # asking again soon cannot help, whatever the status suggests
    sent: Sent | None = field(default=None, repr=False)  # the request that it answers
    settled: bool = False  # all that could be tried has been, so no other target is asked or blamed

    def __post_init__(self) -> None:
        self.status = self.status or self.code.status
        self.scope = self.scope or self._usual_scope()

    def _usual_scope(self) -> Scope:
        if self.code in (Code.internal_error, Code.shutting_down, Code.too_many_connections):
            return "bridge"
        if self.code in (Code.missing_key, Code.login_expired):
            return "key"
        if self.code is Code.upstream_error and self.status in (401, 402, 403, 429):
            return "key"
        if self.code is Code.upstream_error and self.status == 404:
            return "model"
        if self.code is Code.upstream_error and self.status == 408:  # a gateway's word for a model that is silent
            return "upstream"
        return "upstream" if self.status >= 500 else "request"

    def __str__(self) -> str:
        if self.code is Code.upstream_error:
            return self.message
        where = f'upstream "{self.upstream}": ' if self.upstream else ""
        return f"toolbridge: {where}{self.message}"

    def add_advice(self, advice: str) -> None:
        """Append the bridge's advice to an upstream's own message, once."""
        remark = f" (toolbridge: {advice})"
        if remark in self.message:
            return
        self.message += remark
        if self.upstream_body:
            self.upstream_body = self.upstream_body | {"error": self.upstream_body["error"] | {"message": self.message}}

    @property
    def label(self) -> str:
        """Its status and code, such as `504 upstream_timeout`. It quotes nothing, so it is safe in a header."""
        return f"{self.status} {self.code.name}"

    @property
    def reported(self) -> bool:
        """Whether it is the upstream's own word."""
        return self.code in (Code.upstream_error, Code.context_length_exceeded)

    @property
    def transient(self) -> bool:
        """Whether another upstream, or another try, might do better."""
        if self.lasting or self.code in (Code.internal_error, Code.shutting_down):
            return False
        return self.status == 429 or self.status >= 500


# What using unchecked JSON can raise. It is for displays and guesses, which go on without it, and never for blame.
WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError)


@dataclass(frozen=True, slots=True)
class Blame:
    """A context that says whose JSON is being read, and turns `Malformed` into that peer's failure.

    Any other exception passes through. It is a bug in the bridge, which the exchange reports as `internal_error`.
    """

    code: Code
    what: str

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Malformed):
            raise Failure(self.code, f"{self.what}: {error}") from error


MALFORMED_REQUEST = Blame(Code.malformed_request, "the request is malformed")
MALFORMED_REPLY = Blame(Code.bad_reply, "the reply is malformed")
