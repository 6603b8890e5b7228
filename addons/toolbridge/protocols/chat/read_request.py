"""Reads a Chat request: its tools and settings here, and its messages in `read_history`."""

from toolbridge.model.json import Json, Malformed, maybe, need, number, objects, strings
from toolbridge.model.request import Finding, Request
from toolbridge.model.tools import Choice, HostedTool, Tool, WebSearch
from toolbridge.protocols.base.search import Location, ToolOptions
from toolbridge.protocols.chat import fields
from toolbridge.protocols.chat.read_history import read_history, unnest
from toolbridge.protocols.chat.traits import TRAITS
from toolbridge.protocols.openai_shared.request import read_format, read_grammar

_NO_LIMIT = -1  # as llama.cpp reads it
_WRONG_CHOICE = "`tool_choice` must be auto, none, required, a function or allowed_tools"


class _Location(ToolOptions):
    type: str = "approximate"
    approximate: Location


class _SearchOptions(ToolOptions):
    search_context_size: str | None = None
    user_location: _Location | None = None


def read_request(body: Json) -> Request:
    request = Request(TRAITS, need(body, "model", str), bool(maybe(body, "stream", bool)))
    request.original = fields.REQUEST.review(body, request)
    request.turns = read_history(body, request)
    request.tools = [_tool(tool, request) for tool in objects(body, "tools")]
    search_options = maybe(body, "web_search_options", dict)
    if search_options is not None:
        request.tools.append(_search(search_options))

    request.choice = _choice(body.get("tool_choice"), request)
    request.parallel = maybe(body, "parallel_tool_calls", bool)
    request.max_tokens = _limit(body)
    request.stop = [body["stop"]] if isinstance(body.get("stop"), str) else strings(body, "stop")
    request.needs_relay = [key for key in ("logprobs", "top_logprobs", "audio", "functions") if body.get(key)]
    if body.get("n") not in (None, 0, 1):
        request.several_answers = "n"
        request.needs_relay.insert(0, "n")
    _read_hints(body, request)
    _read_format(body, request)
    return request


def _limit(body: Json) -> int | None:
    """The output limit, under either of its names."""
    newer, older = maybe(body, "max_completion_tokens", int), maybe(body, "max_tokens", int)
    limit = newer
    if not newer and older is not None:
        limit = older
    return None if limit == _NO_LIMIT else limit


def _read_hints(body: Json, request: Request) -> None:
    request.temperature = number(body, "temperature")
    request.top_p = number(body, "top_p")
    request.verbosity = maybe(body, "verbosity", str)
    request.cache_key = maybe(body, "prompt_cache_key", str)
    request.effort = maybe(body, "reasoning_effort", str)
    if request.effort not in (None, "none"):
        request.thinking = "shown"
    stream_options = fields.STREAM_OPTIONS.review(maybe(body, "stream_options", dict) or {}, request)
    request.report_usage = not request.stream or bool(maybe(stream_options, "include_usage", bool))


def _read_format(body: Json, request: Request) -> None:
    shape = fields.SHAPE.review(maybe(body, "response_format", dict) or {}, request)
    spec = fields.FORMAT.review(maybe(shape, "json_schema", dict) or {}, request)
    request.format = read_format(shape, spec, request)


def _tool(tool: Json, request: Request) -> Tool | HostedTool:
    if tool.get("type") not in ("function", "custom", None):
        return HostedTool(str(tool["type"]), tool, maybe(tool, "name", str))
    name, spec = unnest(tool)
    fields.FUNCTION.review(spec, request)
    grammar = maybe(maybe(spec, "format", dict) or {}, "grammar", dict) or {}
    return Tool(
        name,
        maybe(spec, "description", str),
        maybe(spec, "parameters", dict),
        strict=bool(maybe(spec, "strict", bool)),
        grammar=read_grammar(grammar),
        original=fields.TOOL.review(tool, request),
    )


def _search(given: Json) -> WebSearch:
    options = _SearchOptions.read(given)
    return WebSearch(
        location=options.user_location.approximate.place() if options.user_location else None,
        context_size=options.search_context_size,
        untranslatable=options.unknown(),
        original=given,
    )


def _choice(given: object, request: Request) -> Choice | None:
    if given is None:
        return None
    if not given or not isinstance(given, (str, dict)):
        raise Malformed(_WRONG_CHOICE)
    choice = Choice(original=fields.CHOICE.review(given, request) if isinstance(given, dict) else given)
    match given:
        case "auto" | "none" | "required":
            choice.mode = given
        case {"type": "allowed_tools", "allowed_tools": dict(allowed)}:
            choice.mode = "required" if maybe(allowed, "mode", str) == "required" else "auto"
            choice.allowed = [unnest(tool)[0] for tool in objects(allowed, "tools")]
        case dict() if given.get("type") in ("function", "custom"):
            choice.mode, choice.tool = "required", unnest(given)[0]
        case _:  # such as Mistral's "any", which a Chat upstream may know
            request.findings["tool_choice"] = Finding("malformed", _WRONG_CHOICE)
    return choice
