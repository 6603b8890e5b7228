from typing import Literal

from toolbridge.model.json import Json, Malformed, as_text, maybe, need, number, objects, strings
from toolbridge.model.parts import MARK, Call, Media, Opaque, Part, Reasoning, Result, Text
from toolbridge.model.profile import ProtocolName
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import Choice, Kind, Tool, ToolName, WebSearch
from toolbridge.protocols import openai
from toolbridge.protocols.chat import fields
from toolbridge.protocols.chat.deltas import REASONING_FIELDS
from toolbridge.protocols.fields import unknown_content, unknown_tool
from toolbridge.protocols.search import Hosted, Location


class _Location(Hosted):
    type: str = "approximate"
    approximate: Location


class _SearchOptions(Hosted):
    search_context_size: str | None = None
    user_location: _Location | None = None


def read_request(body: Json, upstream: ProtocolName) -> Request:
    request = Request("chat", upstream, need(body, "model", str), bool(maybe(body, "stream", bool)))
    request.raw = fields.REQUEST.review(body, request)
    need(body, "messages", list)
    request.turns = [_turn(message, request) for message in objects(body, "messages")]
    request.tools = [_tool(tool, request) for tool in objects(body, "tools")]
    if (options := maybe(body, "web_search_options", dict)) is not None:
        request.tools.append(_search(options, request))
    request.choice = _choice(body.get("tool_choice"), request)
    request.parallel = maybe(body, "parallel_tool_calls", bool)
    request.max_tokens = maybe(body, "max_completion_tokens", int) or maybe(body, "max_tokens", int)
    request.temperature, request.top_p = number(body, "temperature"), number(body, "top_p")
    request.stop = [body["stop"]] if isinstance(body.get("stop"), str) else strings(body, "stop")
    request.effort = maybe(body, "reasoning_effort", str)
    stream_options = maybe(body, "stream_options", dict) or {}
    fields.STREAM_OPTIONS.review(stream_options, request)
    request.report_usage = not request.stream or bool(maybe(stream_options, "include_usage", bool))
    if not request.native:
        request.thinking = "shown" if request.effort not in (None, "none") else None
        request.verbosity, request.cache_key = maybe(body, "verbosity", str), maybe(body, "prompt_cache_key", str)
        shape = maybe(body, "response_format", dict) or {}
        spec = maybe(shape, "json_schema", dict) or {}
        fields.SHAPE.review(shape, request)
        fields.FORMAT.review(spec, request)
        request.format = openai.read_format(shape.get("type"), spec)
    return request


def _unnest(value: Json) -> tuple[ToolName, Json]:
    """Tools, calls and choices all hold their fields under the name of their type."""
    kind: Kind = "custom" if value.get("type") == "custom" else "function"
    inner = need(value, kind, dict)
    return ToolName(need(inner, "name", str), None, kind), inner


def _tool(tool: Json, request: Request) -> Tool | WebSearch | Opaque:
    if tool.get("type") not in ("function", "custom", None):
        return unknown_tool(tool, request)
    name, spec = _unnest(tool)
    fields.FUNCTION.review(spec, request)
    return Tool(
        name,
        maybe(spec, "description", str),
        maybe(spec, "parameters", dict),
        strict=bool(maybe(spec, "strict", bool)),
        grammar=openai.read_grammar(maybe(maybe(spec, "format", dict) or {}, "grammar", dict) or {}),
        raw=fields.TOOL.review(tool, request),
    )


def _search(raw: Json, request: Request) -> WebSearch:
    options = _SearchOptions.read(raw)
    return WebSearch(
        location=options.user_location.approximate.place() if options.user_location else None,
        context_size=options.search_context_size,
        untranslatable=options.unknown(),
        raw=raw if request.native else None,
    )


def _choice(choice: object, request: Request) -> Choice | None:
    raw = choice if request.native and isinstance(choice, (str, dict)) else None
    if isinstance(choice, dict):
        fields.CHOICE.review(choice, request)
    match choice:
        case None:
            return None
        case "auto" | "none" | "required":
            return Choice(choice, raw=raw)
        case {"type": "allowed_tools", "allowed_tools": dict(allowed)}:
            mode: Literal["auto", "required"] = "required" if maybe(allowed, "mode", str) == "required" else "auto"
            return Choice(mode, allowed=[_unnest(tool)[0] for tool in objects(allowed, "tools")], raw=raw)
        case {"type": "function" | "custom"} if isinstance(choice, dict):
            return Choice("required", _unnest(choice)[0], raw=raw)
    if raw:
        return Choice(raw=raw)
    raise Malformed("`tool_choice` must be auto, none, required, a function or allowed_tools")


def _turn(message: Json, request: Request) -> Turn:
    """Toward Chat the content stays in the raw message, and only calls and reasoning are taken out."""
    raw = fields.MESSAGE.review(message, request)
    if not isinstance(message.get("content"), str | list | None):
        raise Malformed("`content` must be a string or a list")
    content = [] if raw else _with_speaker(message, _content(message, request))
    match message.get("role"):
        case "system" | "developer":
            return Turn("system", content, raw)
        case "user":
            return Turn("user", content, raw)
        case "tool":
            return Turn("user", [Result(need(message, "tool_call_id", str), content, raw)])
        case "assistant":
            calls = [_call(call, request) for call in objects(message, "tool_calls")]
            return Turn("assistant", [*_reasoning(message, request), *content, *calls], raw)
        case str(role):
            unknown_content(message, request, f"a message with the role `{role}`")
            return Turn("user", [], raw)
    raise Malformed("each message needs a `role`")


def _with_speaker(message: Json, content: list[Part]) -> list[Part]:
    """Put a message's `name` in front of its content, because the other protocols have no field for it."""
    name = maybe(message, "name", str)
    if not name or message.get("role") == "tool":  # there it names the function, which the call does too
        return content
    if content and isinstance(content[0], Text):
        return [Text(f"{name}: {content[0].text}"), *content[1:]]
    return [Text(f"{name}:"), *content]


def _reasoning(message: Json, request: Request) -> list[Part]:
    tokens = [detail.get("data") for detail in objects(message, "reasoning_details")]
    if envelopes := [token for token in tokens if isinstance(token, str) and token.startswith(f"{MARK}.")]:
        return [Reasoning(token=token) for token in envelopes]
    own = {key: message[key] for key in REASONING_FIELDS if key in message}
    return [Reasoning(raw=own)] if own and request.native else []


def _call(call: Json, request: Request) -> Call:
    name, spec = _unnest(call)
    fields.CALLED.review(spec, request)
    text = as_text(spec.get("input" if name.kind == "custom" else "arguments") or "")
    return Call(need(call, "id", str), name, text, fields.CALL.review(call, request))


def _content(message: Json, request: Request) -> list[Part]:
    if isinstance(text := message.get("content") or message.get("refusal"), str):
        return [Text(text)]
    return [] if message.get("content") == "" else [_part(part, request) for part in objects(message, "content")]


def _part(part: Json, request: Request) -> Part:
    fields.PART.review(part, request)
    match part.get("type"):
        case "text" | "refusal" as kind:
            return Text(need(part, kind, str))
        case "image_url":
            given = part.get("image_url")
            image = {"url": given} if isinstance(given, str) else need(part, "image_url", dict)
            fields.IMAGE.review(image, request)
            return Media("image", need(image, "url", str), detail=maybe(image, "detail", str))
        case "file":
            fields.FILE.review(file := need(part, "file", dict), request)
            return openai.read_file(file, request)
    return unknown_content(part, request)
