"""The strictest server of each protocol. Beside its vendor's contract, it knows only the protocol's common types.

A translated history is also held to what chat templates and the newest models want of its order.
"""

import json
from itertools import pairwise

from tests.support import contracts, requests, wire
from tests.support.upstream import Response

MEDIA = {"image", "document", "input_image", "input_file", "image_url", "file"}


def check(body, headers, protocol, vendor, *, translated=True, media=True):
    history = requests.messages(body)
    if vendor in ("openai", "chatgpt", "azure"):
        history = [item for item in history if not item.get("type", "").startswith("custom_tool_call")]
    content_types = set(_CHECKS[protocol](body, history, translated))
    contracts.check(body, headers, protocol, vendor)
    assert media or not content_types & MEDIA, "this model takes only text"
    assert not translated or requests.messages(body)[-1].get("role") not in ("assistant", "model"), (
        "this model takes no prefill"
    )


def text_only(answer, client, rejections):
    """An answer for the scripted upstream that is a 400 where `check` fails. Each failure is added to `rejections`."""

    def respond(request):
        protocol = request.protocol
        try:
            check(request.json, request.headers, protocol, protocol, translated=protocol != client, media=False)
        except AssertionError as error:
            rejections.append(str(error))
            return Response(wire.error(protocol, "the request is not valid"), 400)
        return answer(request) if callable(answer) else answer

    return respond


def _types(content, known):
    found = [] if isinstance(content, str | None) else [part["type"] for part in content]
    assert set(found) <= set(known.split()), f"unknown content among {found}"
    return found


def _assert_object(arguments):
    try:
        parsed = json.loads(arguments)
    except ValueError:
        parsed = None
    assert isinstance(parsed, dict), f"the arguments {arguments!r} are no JSON object"


def _assert_alternate(roles):
    spoken = [role for role in roles if role != "system"]
    assert spoken[0] == "user", "the user must speak first"
    assert all(role == "tool" or role != before for before, role in pairwise(spoken)), f"{roles} do not alternate"


def _messages(body, history, translated):
    if translated:
        _assert_alternate([message["role"] for message in history])
    assert all("input_schema" in tool or tool["name"] == "web_search" for tool in body.get("tools", []))
    for message in history:
        known = {
            "system": "text",
            "user": "text image document tool_result",
            "assistant": "text thinking redacted_thinking tool_use server_tool_use web_search_tool_result",
        }
        yield from _types(message["content"], known[message["role"]])
        for block in [] if isinstance(message["content"], str) else message["content"]:
            assert block["type"] != "tool_use" or isinstance(block["input"], dict)
            if block["type"] == "tool_result":
                yield from _types(block.get("content"), "text image document tool_reference")


def _responses(body, history, translated):
    assert all(tool["type"].startswith(("function", "web_search")) for tool in body.get("tools") or [])
    for item in history:
        kind = item.get("type", "message")
        assert kind in ("message", "reasoning", "web_search_call", "function_call", "function_call_output"), kind
        if kind == "message" and item["role"] == "assistant":
            yield from _types(
                item["content"], "output_text refusal" + ("" if translated else " input_text input_image input_file")
            )
        elif kind in ("message", "function_call_output"):
            yield from _types(item.get("content", item.get("output")), "input_text input_image input_file")
        assert not kind.startswith("function_call") or item.get("call_id"), "no `call_id`"
        if kind == "function_call":
            _assert_object(item["arguments"])


def _chat(body, history, translated):
    if translated:
        roles = [message["role"] for message in history]
        _assert_alternate(roles)
        assert "system" not in roles[1:], "the system message must come first"
    for message in history:
        yield from _types(message.get("content"), "text image_url file" if message["role"] == "user" else "text")
        for call in message.get("tool_calls") or []:
            _assert_object(call["function"]["arguments"])


def _genai(body, history, translated):
    if translated:
        _assert_alternate([content["role"] for content in history])
    for part in (part for content in history for part in content["parts"]):
        for each in (part, *part.get("functionResponse", {}).get("parts", [])):
            if each.keys() & {"inlineData", "fileData"}:
                yield "file"


_CHECKS = {"genai": _genai, "messages": _messages, "responses": _responses, "chat": _chat}
