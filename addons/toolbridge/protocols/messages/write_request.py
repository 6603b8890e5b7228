"""Writes a Messages request: its tools and settings here, and its history in `write_history`."""

from itertools import pairwise

from toolbridge.model.json import Json, present
from toolbridge.model.request import Request
from toolbridge.profile import Profile, Target
from toolbridge.protocols.base.turns import is_as_read
from toolbridge.protocols.messages import billing, thinking
from toolbridge.protocols.messages.traits import MessagesDialect
from toolbridge.protocols.messages.write_history import write_blocks, write_messages
from toolbridge.protocols.messages.write_tools import write_tool

_DEFAULT_MAX_TOKENS = 32000  # the field is required, and a much longer reply would time out unless it is streamed


def write_request(request: Request, target: Target, stream: bool) -> Json:
    profile = target.profile
    dialect = profile.dialect_as(MessagesDialect)
    prompt = request.instructions
    body = dict(request.original or {})
    body["model"] = target.model
    body["messages"] = write_messages(request.turns, profile, request.native)
    if not is_as_read(prompt):
        body |= present(system=write_blocks(prompt) or None)
    if "system" in body and not dialect.billing_stamp:
        body["system"] = billing.without_stamp(body["system"])
    if stream:
        body["stream"] = True
    _write_tools(body, request)
    _write_output_config(body, request)
    if request.native:
        _refit_limits(body, request, profile)
    else:
        _write_settings(body, request, profile, dialect)
        if dialect.cache_breakpoints:
            _add_breakpoints(body)
    return body


def _write_tools(body: Json, request: Request) -> None:
    if not request.tools:
        if body.get("tools"):
            del body["tools"]
            body.pop("tool_choice", None)
        return
    body["tools"] = [write_tool(tool) for tool in request.tools]
    if request.choice and request.choice.original:
        return
    if request.choice or request.parallel is False:
        body["tool_choice"] = _choice(request)
    elif body.get("tool_choice"):
        del body["tool_choice"]


def _choice(request: Request) -> Json:
    choice = request.choice
    written: Json = {"type": "auto"}
    if choice and choice.tool:
        written = {"type": "tool", "name": choice.tool.name}
    elif choice:
        written = {"type": "any" if choice.mode == "required" else choice.mode}
    if request.parallel is False and written["type"] != "none":
        written["disable_parallel_tool_use"] = True
    return written


def _write_output_config(body: Json, request: Request) -> None:
    config = dict(body.pop("output_config", None) or {})
    config.pop("effort", None)
    config |= present(effort=request.effort)
    shape = request.format
    if shape is None:
        config.pop("format", None)
        body.pop("output_format", None)
    elif shape.original is None and shape.schema is not None:
        body.pop("output_format", None)
        config["format"] = {"type": "json_schema", "schema": present(description=shape.description) | shape.schema}
    body |= present(output_config=config or None)


def _refit_limits(body: Json, request: Request, profile: Profile) -> None:
    """Change a Messages client's own settings where the rules have."""
    clamped = request.max_tokens not in (None, body.get("max_tokens"))
    body |= present(max_tokens=request.max_tokens)
    if body.get("stop_sequences") and not request.stop:
        del body["stop_sequences"]
    thinking.refit(body, request, profile, clamped)


def _write_settings(body: Json, request: Request, profile: Profile, dialect: MessagesDialect) -> None:
    usual_limit = profile.limits.max_output_tokens or _DEFAULT_MAX_TOKENS
    if not body.get("stream"):
        usual_limit = min(usual_limit, _DEFAULT_MAX_TOKENS)
    body["max_tokens"] = usual_limit if request.max_tokens is None else request.max_tokens
    body |= present(stop_sequences=request.stop or None, thinking=thinking.write(body, request, dialect))
    for name, value in (("temperature", request.temperature), ("top_p", request.top_p)):
        if value is None:
            continue
        if "thinking" in body or value > 1:
            request.notice(name, "Messages takes 0 to 1 and none while thinking")
        if "thinking" not in body:
            body[name] = min(value, 1)


def _add_breakpoints(body: Json) -> None:
    """Use three of the four cache breakpoints: after the fixed prefix, this request, and the request before it."""
    messages: list[Json] = [*body["messages"], {"role": "assistant"}]
    request_ends = []  # the content of each message with which a request has ended, this one included
    for message, following in pairwise(messages):
        if message["role"] == "user" and following["role"] == "assistant":
            request_ends.append(message["content"])
    fixed_prefix = body.get("system") or body.get("tools")
    for blocks in (fixed_prefix, *request_ends[-2:]):
        if blocks:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
