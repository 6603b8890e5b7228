"""The keys of a profile, by subject. The docs' tables of settings are made from these docstrings."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt

from toolbridge.model.effort import Effort
from toolbridge.model.limits import LONGEST_REST
from toolbridge.profile.schema_dialects import SchemaDialectName

type ToolKind = Literal[
    "namespace",
    "custom",
    "tool_search",
    "additional_tools",
    "agent_message",
    "configuration_update",
    "named_output",
    "tool_changes",
    "message_effort",
    "thread",
    "predefined",
]
type HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")]
type HeaderValue = Annotated[str, Field(pattern=r"^[ -~]*$")]


class Section(BaseModel):
    """A group of a profile's keys. Each protocol adds one of its own, which is called its dialect."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Connection(Section):
    """Reaching the upstream"""

    base_url: str
    """The API's address with its version, such as `https://api.openai.com/v1`."""
    api_key_env: str | list[str] | None = None
    """The environment variable that holds the key, or a list of them to try in turn. Without one, no key is sent."""
    key_header: HeaderName | None = None
    """The header that carries the key. In `authorization` it is a bearer token. Unset, the protocol's own."""
    keyless_headers: dict[HeaderName, HeaderValue] = {}
    """Headers sent in place of a key that is not set. With them, the key is optional."""
    auth_file: str | None = None
    """A Codex `auth.json` to log in with, when `api_key_env` is not set."""
    token_url: str | None = None
    """Where that login is refreshed."""
    oauth_client_id: str | None = None
    """The OAuth client that the login was issued to."""
    headers: dict[HeaderName, HeaderValue] = {}
    """Headers sent with every request. They are kept out of flows, like the key."""
    default_headers: dict[HeaderName, HeaderValue] = {}
    """Headers sent unless a client of the same protocol sent its own."""
    remove_headers: list[HeaderName] = []
    """Headers of a peer's that are not passed on."""
    session_header: HeaderName | None = None
    """A header that carries the conversation's cache key, so that its requests reach the same cache."""
    model_headers: list[HeaderName] = []
    """Headers of a reply that name the model. A peer finds the name that it asked for in them."""
    hints: dict[int, str] = {}
    """Advice appended to the upstream's errors, by status."""
    discovery: Literal["none", "ollama", "llamacpp", "vllm", "lmstudio", "openrouter"] = "none"
    """The kind of server, which is then [asked about its model](local-models.md#what-the-bridge-asks)."""
    max_rest: Annotated[float, Field(ge=0, le=LONGEST_REST)] = 3600
    """The most seconds for which a target or key that has failed is passed over. With 0 it is always asked first."""

    @property
    def key_variables(self) -> list[str]:
        if isinstance(self.api_key_env, list):
            return self.api_key_env
        return [self.api_key_env] if self.api_key_env else []

    def with_key(self, variable: str | None) -> "Connection":
        """This connection, with only the key in that environment variable."""
        return self if variable == self.api_key_env else self.model_copy(update={"api_key_env": variable})


class ToolSupport(Section):
    """Tools"""

    tool_aliases: dict[str, str] = {}
    """The name that the upstream knows a tool by, for each of the client's names."""
    tool_kinds: list[ToolKind] = []
    """The [vendors' extensions](history.md#extensions) that it takes from a peer. The others are translated."""
    withheld_tools: list[str] = []
    """The types of hosted tool that it lacks, such as `image_generation`. A peer's request goes on without them."""
    name_pattern: re.Pattern[str] = re.compile(r"[A-Za-z0-9_-]+")
    """What a tool name must match."""
    max_name_length: Annotated[int, Field(ge=16)] = 64
    """The longest tool name."""
    call_id_pattern: re.Pattern[str] = re.compile(r".+")
    """What a call id must match."""
    max_call_id_length: Annotated[int, Field(ge=9)] = 64
    """The longest call id."""
    call_id_format: Annotated[str, Field(pattern=r"^([^{}]|\{name\})*\{n\}[^{}]*$")] | None = None
    """Renumbers every call id in the history, from `{name}` and `{n}`."""
    strict_schemas: bool = False
    """Repair tool schemas for clients of the same protocol too."""
    schema_dialect: SchemaDialectName = "any"
    """The [part of JSON Schema](vendors.md#schemas) that it takes in tools and formats: `any`, `claude` or `kimi`."""
    strict_dialect: SchemaDialectName = "any"
    """The same, for strict tools and formats only."""
    max_tools: PositiveInt | None = None
    """How many tools one request may declare. More are refused."""
    full_regex: bool = True
    r"""Whether a schema's `pattern` may use lookaround, `\p` and `\0`."""
    named_choice: bool = True
    """Whether it heeds a `tool_choice` of one tool or none. If not, only what may be called is declared."""
    forced_choice: bool = True
    """Whether it takes a `tool_choice` that forces a call. If not, the model is told, and the reply is checked."""
    vets_calls: bool = False
    """Whether it gives the verdicts that Claude Code's auto mode needs. If not, `run` has Claude Code ask you."""
    drop_empty_arguments: dict[str, list[str]] = {}
    """By tool, the optional arguments that are removed when the model gives them as `""`, across protocols."""


class SearchSupport(Section):
    """Hosted web search"""

    web_search: bool = False
    """Whether it has hosted web search."""
    cached_search: bool = False
    """Whether it can search cached pages only."""
    limits_search: bool = True
    """Whether it takes a limit on searches. If not, the bridge cuts the stream."""
    supports_blocked_domains: bool = False
    """Whether a block list is sent. Sources and citations are then checked against it."""
    max_domains: PositiveInt | None = None
    """The longest domain list that it takes. Unset, the protocol's own limit."""
    trusted_allow_list: bool = False
    """Whether it is known to obey an allow list. If not, sources and citations are checked against the list."""
    alpha_search: bool = False
    """Whether it has Codex's `/alpha/search`."""


class ModelLimits(Section):
    """The model's limits"""

    max_output_tokens: PositiveInt | None = None
    """The model's output limit. Larger requests are clamped."""
    min_output_tokens: PositiveInt = 1
    """The smallest output limit that it takes. The bridge enforces a smaller one itself."""
    context_window: PositiveInt | None = None
    """The model's context size, which `toolbridge run` tells the client."""
    shared_window: bool = False
    """Whether the output limit counts against `context_window`. The limit is then fitted to each prompt."""
    efforts: list[Effort] | None = None
    """The reasoning efforts that the model takes. Others move to the nearest. Unset, any is sent."""
    json_schema: bool = True
    """Whether it can hold an answer to a JSON schema. If not, the model is told the schema."""
    json_object: bool = True
    """Whether it has a mode for any JSON object. If not, the model is told to give one."""
    max_stop_sequences: int | None = None
    """How many stop sequences it takes. With more, the bridge cuts the text."""
    images: bool | None = None
    """Whether it takes images. If not, it reads a description or a line in their place. Unset, they are sent."""
    files: bool | None = None
    """Whether it takes files, such as PDFs. If not, it reads their text. Unset, they are sent."""
    max_images: PositiveInt | None = None
    """How many images one request may hold. The oldest give way to a line."""
    many_images: tuple[PositiveInt, PositiveInt] | None = None
    """`[COUNT, PIXELS]`: in a request with more than COUNT images, no side of one may be longer than PIXELS."""
    max_image_side: PositiveInt | None = None
    """The longest side of any image, in pixels."""
    max_image_mb: PositiveFloat | None = None
    """The largest image, in megabytes of base64."""
    max_media_mb: PositiveFloat | None = None
    """The size of all images and files in one request, in megabytes of base64. The oldest give way."""


class ServerSupport(Section):
    """What else the server does"""

    compaction: bool = False
    """Whether it compacts histories itself. If not, the bridge asks the model for a summary."""
    count_tokens: bool = False
    """Whether it counts tokens."""
    always_stream: bool = False
    """Whether it only streams."""
    system_role: Literal["system", "developer", "user"] | None = None
    """The role of a system message in mid-conversation. Unset, the client's own, or else the safest."""
    assistant_last: Literal["taken", "prefill", "rejected"] = "taken"
    """Whether it takes a peer's history that ends with the assistant: always, only if marked as a prefill, or never."""
    parses_arguments: bool = True
    """Whether it rejects a call in the history whose arguments are broken. If not, a peer's are left as they are."""
    replay_reasoning: bool = True
    """Whether a model's own reasoning goes back to it in the history."""
    signed_reasoning: bool = False
    """Whether it rejects reasoning with no signature, as other servers of its protocol make it."""
    mend: bool | None = None
    """Whether the model's slips are mended, such as calls written as text. Unset, only across protocols."""
    think_tags: bool = False
    """Whether text that begins with `<think>` is read as reasoning even where `mend` is off."""


class BodyEdits(Section):
    """Edits to the request's body"""

    add: dict[str, Any] = {}
    """Body fields that are always set. Lists are joined."""
    add_when_forced: dict[str, Any] = {}
    """Body fields that turn thinking off when a tool call is forced. The effort is then dropped."""
    defaults: dict[str, Any] = {}
    """Body fields that are set when absent."""
    remove: list[str] = []
    """Body fields that are dropped, with a notice. Here and in `only`, a dot leads into an object."""
    only: dict[str, list[Any]] = {}
    """Body fields that are dropped unless they have one of these values."""
    refuse: list[str] = []
    """Body fields that get an error."""

    def overrides(self, key: str) -> bool:
        """Whether the client's value for a body field may not reach the upstream."""
        return key in self.remove or key in self.only or key in self.add
