"""Reads the messages of a Chat request."""

from toolbridge.model.json import Json, Malformed, as_text, maybe, need, objects
from toolbridge.model.parts import MARK, Call, Media, Opaque, Part, Reasoning, Result, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import Kind, ToolName
from toolbridge.protocols.base.unknown import as_labelled_text, labelled, unknown_call, unknown_content
from toolbridge.protocols.chat import fields
from toolbridge.protocols.chat.deltas import REASONING_FIELDS
from toolbridge.protocols.openai_shared.request import read_file


def read_history(body: Json, request: Request) -> list[Turn]:
    need(body, "messages", list)
    turns = [_turn(message, request) for message in objects(body, "messages")]
    for turn in turns[:-1]:
        turn.is_prefill = False
    return turns


def unnest(value: Json) -> tuple[ToolName, Json]:
    """The name and the fields of a tool, a call or a choice. Each holds its fields under the name of its type."""
    kind: Kind = "custom" if value.get("type") == "custom" else "function"
    inner = need(value, kind, dict)
    return ToolName(need(inner, "name", str), None, kind), inner


def _turn(message: Json, request: Request) -> Turn:
    fields.MESSAGE.review(message, request)
    content = _content(message, request)
    speaker = maybe(message, "name", str)
    match message.get("role"):
        case "system" | "developer":
            return Turn("system", content, message, speaker)
        case "user":
            return Turn("user", content, message, speaker)
        case "tool":  # its `name` is the function's, which the call says too
            return Turn("user", [Result(maybe(message, "tool_call_id", str) or "", content, message)])
        case "assistant":
            calls = [_call(call, request) for call in objects(message, "tool_calls")]
            parts = [*_reasoning(message), *content, *_other_fields(message), *calls]
            return Turn("assistant", parts, message, speaker, is_prefill=_is_marked_as_prefill(message))
        case str(role):
            return Turn("user", [as_labelled_text(f"a message with the role `{role}`", message)], message)
    raise Malformed("each message needs a `role`")


def _reasoning(message: Json) -> list[Reasoning]:
    """The bridge's envelopes in a message, or else the vendor's own reasoning fields."""
    tokens = [detail.get("data") for detail in objects(message, "reasoning_details")]
    envelopes = [token for token in tokens if isinstance(token, str) and token.startswith(f"{MARK}.")]
    if envelopes:
        return [Reasoning(token=token) for token in envelopes]
    own = {key: message[key] for key in REASONING_FIELDS if key in message}
    return [Reasoning(original=own)] if own else []


def _other_fields(message: Json) -> list[Opaque]:
    """What an assistant's message holds beside its content: a call in the old form, or a spoken answer."""
    return [
        Opaque(what, {}, stand_in=[labelled(what, {key: message[key]})], notice=f"messages.{key}")
        for key, what in (("function_call", "a function call"), ("audio", "a spoken answer"))
        if message.get(key)
    ]


def _is_marked_as_prefill(message: Json) -> bool:
    """Whether it has the mark by which Mistral and DeepSeek, or Kimi, are asked to continue it."""
    return message.get("prefix") is True or message.get("partial") is True


def is_unknown_call(call: Json) -> bool:
    return "function" not in call and call.get("type") not in (None, "function", "custom")


def _call(call: Json, request: Request) -> Call | Opaque:
    if is_unknown_call(call):
        stand_in = unknown_call(need(call, "id", str), call)
        return Opaque("a call", {}, stand_in=[stand_in], notice=f"history.{call['type']}")
    name, spec = unnest(call)
    fields.CALLED.review(spec, request)
    text = as_text(spec.get("input" if name.kind == "custom" else "arguments") or "")
    call_id = maybe(call, "id", str) or ""  # some servers give none, and the results then pair up by their order
    return Call(call_id, name, text, fields.CALL.review(call, request))


def _content(message: Json, request: Request) -> list[Part]:
    if not isinstance(message.get("content"), str | list | None):
        raise Malformed("`content` must be a string or a list")
    content = message.get("content") or maybe(message, "refusal", str)
    if not content:
        return []
    if isinstance(content, str):
        return [Text(content, content)]
    return [_part(part, request) for part in objects(message, "content")]


def _part(part: Json, request: Request) -> Part:
    fields.PART.review(part, request)
    match part.get("type"):
        case "text" | "refusal" as kind:
            return Text(need(part, kind, str), part)
        case "image_url":
            given = part.get("image_url")
            image = {"url": given} if isinstance(given, str) else need(part, "image_url", dict)
            fields.IMAGE.review(image, request)
            return Media("image", need(image, "url", str), detail=maybe(image, "detail", str), original=part)
        case "file" if "file" in part:
            return read_file(fields.FILE.review(need(part, "file", dict), request), part)
    return unknown_content(part)
