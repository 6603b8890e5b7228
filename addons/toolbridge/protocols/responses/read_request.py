"""Reads a Responses request: its settings here, its tools in `read_tools`, and its history in `read_history`."""

from toolbridge.model.json import Json, Malformed, maybe, need, number, strings
from toolbridge.model.parts import Text
from toolbridge.model.request import Finding, Request
from toolbridge.model.tools import WebSearch
from toolbridge.protocols.openai_shared.request import read_format
from toolbridge.protocols.responses import fields
from toolbridge.protocols.responses.read_history import read_history
from toolbridge.protocols.responses.read_tools import read_choice, read_tools
from toolbridge.protocols.responses.traits import TRAITS

_ALWAYS_INCLUDED = ("reasoning.encrypted_content", "web_search_call.action.sources")


def read_request(body: Json) -> Request:
    request = Request(TRAITS, need(body, "model", str), bool(maybe(body, "stream", bool)))
    request.original = fields.REQUEST.review(body, request)
    request.tools = read_tools(body, request)
    if instructions := maybe(body, "instructions", str):
        request.instructions = [Text(instructions, instructions)]
    request.turns = read_history(body, request)

    request.choice = read_choice(body.get("tool_choice"), request)
    request.parallel = maybe(body, "parallel_tool_calls", bool)
    request.max_tokens = maybe(body, "max_output_tokens", int)
    request.temperature = number(body, "temperature")
    request.top_p = number(body, "top_p")
    request.cache_key = maybe(body, "prompt_cache_key", str)
    request.continues = maybe(body, "previous_response_id", str)
    request.needs_relay = [key for key in ("top_logprobs", "background") if body.get(key)]
    _read_search_limit(body, request)
    _read_reasoning(body, request)
    _read_output(body, request)
    return request


def _read_search_limit(body: Json, request: Request) -> None:
    for tool in request.tools:
        if isinstance(tool, WebSearch):
            tool.max_uses = maybe(body, "max_tool_calls", int)
            if tool.max_uses is not None and tool.max_uses < 1:
                raise Malformed("`max_tool_calls` must be at least 1. For no search, leave the tool out")


def _read_reasoning(body: Json, request: Request) -> None:
    reasoning = fields.REASONING.review(maybe(body, "reasoning", dict) or {}, request)
    request.effort = maybe(reasoning, "effort", str)
    if reasoning and request.effort != "none":
        request.thinking = "shown" if reasoning.get("summary") else "hidden"


def _read_output(body: Json, request: Request) -> None:
    text = fields.TEXT.review(maybe(body, "text", dict) or {}, request)
    shape = fields.FORMAT.review(maybe(text, "format", dict) or {}, request)
    request.format = read_format(shape, shape, request)
    for entry in strings(body, "include"):
        if entry not in _ALWAYS_INCLUDED:
            request.findings[f"include.{entry}"] = Finding("dropped")
