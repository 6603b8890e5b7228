"""A script in Anthropic Messages."""

import json

from tests.support.script import Call, Reasoning, Search, Text, fresh_id, unpack
from tests.support.wire.sse import event, fragments

OVERFLOW = "prompt is too long: 210000 tokens > 200000 maximum"
STOP_REASONS = {
    "end": "end_turn",
    "calls": "tool_use",
    "length": "max_tokens",
    "refusal": "refusal",
    "pause": "pause_turn",
}


def reply(script):
    content, usage, stop = unpack(script)
    searches = sum(isinstance(step, Search) for step in content)
    return {
        "id": fresh_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [block for step in content for block in _blocks(step)],
        "stop_reason": STOP_REASONS[stop],
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.input - usage.cached,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": usage.cached,
            "output_tokens": usage.output,
            **({"server_tool_use": {"web_search_requests": searches, "web_fetch_requests": 0}} if searches else {}),
        },
    }


def stream(script):
    message = reply(script)
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield event({"type": "message_start", "message": message | opening})
    yield event({"type": "ping"})
    for index, block in enumerate(message["content"]):
        empty, deltas = _unfold(block)
        yield event({"type": "content_block_start", "index": index, "content_block": block | empty})
        for delta in deltas:
            yield event({"type": "content_block_delta", "index": index, "delta": delta})
        yield event({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield event({"type": "message_delta", "delta": ending, "usage": message["usage"]})
    yield event({"type": "message_stop"})


def _blocks(step):
    match step:
        case Text(text, cites):
            citations = [
                {
                    "type": "web_search_result_location",
                    **vars(source),
                    "cited_text": text,
                    "encrypted_index": "aW5kZXg=",
                }
                for source in cites
            ]
            yield {"type": "text", "text": text, **({"citations": citations} if cites else {})}
        case Reasoning(text, signature):
            yield {"type": "thinking", "thinking": text, "signature": signature}
        case Call():
            yield {"type": "tool_use", "id": step.id, "name": step.name, "input": json.loads(step.raw)}
        case Search(query, sources):
            search_id = fresh_id("srvtoolu")
            results = [
                {"type": "web_search_result", **vars(source), "encrypted_content": "cGFnZQ==", "page_age": None}
                for source in sources
            ]
            yield {"type": "server_tool_use", "id": search_id, "name": "web_search", "input": {"query": query}}
            yield {"type": "web_search_tool_result", "tool_use_id": search_id, "content": results}


def _unfold(block):
    """The fields that a block starts without, and the deltas that fill them."""
    match block:
        case {"type": "text", "text": text}:
            citations = [{"type": "citations_delta", "citation": each} for each in block.get("citations", [])]
            empty = {"text": "", **({"citations": []} if citations else {})}
            return empty, citations + [{"type": "text_delta", "text": piece} for piece in fragments(text)]
        case {"type": "thinking", "thinking": text, "signature": signature}:
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in fragments(text)]
            return {"thinking": "", "signature": ""}, [*deltas, {"type": "signature_delta", "signature": signature}]
        case {"input": arguments}:
            pieces = ["", *fragments(json.dumps(arguments) if arguments else "")]
            return {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    return {}, []


def error(message, code, kind):
    return {"type": "error", "error": {"type": kind, "message": message}}
