"""Replies in the vendors' own dialects, which no script can spell."""

from tests.support.upstream import Response
from tests.support.wire.sse import event


def chat_reply(sent, message):
    """One Chat message, as JSON or as a stream with a chunk for each call."""
    message = {"role": "assistant", **message}
    reason = "tool_calls" if message.get("tool_calls") else "stop"
    head = {"id": "chatcmpl-1", "created": 1, "model": "scripted"}
    if not sent.json.get("stream"):
        return Response(head | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]})
    calls = [{"tool_calls": [{"index": index, **call}]} for index, call in enumerate(message.pop("tool_calls", []))]
    choices = [{"index": 0, "delta": delta} for delta in (message, *calls)] + [{"delta": {}, "finish_reason": reason}]
    return Response([*(event(head | {"choices": [choice]}, named=False) for choice in choices), b"data: [DONE]\n\n"])


def chat_call(call, **fields):
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.raw}, **fields}


def signed(signature):
    """Where Gemini puts a call's signature."""
    return {"extra_content": {"google": {"thought_signature": signature}}}


def messages_reply(sent, blocks, stop_reason):
    """Messages content blocks, each of which comes whole."""
    usage = {"input_tokens": 20, "output_tokens": 10}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "usage": usage}
    if not sent.json.get("stream"):
        return Response(message | {"content": blocks, "stop_reason": stop_reason})
    events = [{"type": "message_start", "message": message | {"content": []}}]
    for index, block in enumerate(blocks):
        events += [{"type": "content_block_start", "index": index, "content_block": block}]
        events += [{"type": "content_block_stop", "index": index}]
    events += [
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage},
        {"type": "message_stop"},
    ]
    return Response([event(each) for each in events])
