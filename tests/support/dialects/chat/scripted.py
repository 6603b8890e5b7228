"""A script in Chat Completions. Reasoning is `reasoning_content`, as most servers spell it."""

from tests.support.dialects import openai_shared
from tests.support.dialects.openai_shared import cited
from tests.support.script import Call, Reasoning, Text, fresh_id, unpack
from tests.support.wire.sse import event, fragments

OVERFLOW = "This model's maximum context length is 128000 tokens. However, you requested 131000 tokens."
FINISH_REASONS = {"end": "stop", "calls": "tool_calls", "length": "length", "refusal": "content_filter"}

error = openai_shared.error


def reply(script):
    content, usage, stop = unpack(script)
    return {
        "id": fresh_id("chatcmpl"),
        "object": "chat.completion",
        "created": 1_700_000_000,
        "model": "scripted",
        "choices": [{"index": 0, "message": _message(content), "finish_reason": FINISH_REASONS[stop]}],
        "usage": {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {"cached_tokens": usage.cached},
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        },
    }


def stream(script):
    completion = reply(script)
    [choice] = completion["choices"]
    chunk = completion | {"object": "chat.completion.chunk", "usage": None}
    for delta in _deltas(choice["message"]):
        yield event(chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}, named=False)
    yield event(chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}, named=False)
    yield event(chunk | {"choices": [], "usage": completion["usage"]}, named=False)
    yield b"data: [DONE]\n\n"


def _message(content):
    message = {"role": "assistant", "content": None}
    for step in content:
        match step:
            case Text():
                before = message["content"] or ""
                message["content"], spans = cited(Text(before + step.text, step.cites))
                for span in spans:
                    message.setdefault("annotations", []).append({"type": "url_citation", "url_citation": span})
            case Reasoning(text):
                message["reasoning_content"] = message.get("reasoning_content", "") + text
            case Call():
                function = {"name": step.name, "arguments": step.raw}
                message.setdefault("tool_calls", []).append({"id": step.id, "type": "function", "function": function})
    return message


def _deltas(message):
    yield {"role": "assistant", "content": ""}
    for key in ("reasoning_content", "content"):
        for piece in fragments(message.get(key) or ""):
            yield {key: piece}
    if "annotations" in message:
        yield {"annotations": message["annotations"]}
    for index, call in enumerate(message.get("tool_calls", [])):
        yield {"tool_calls": [{"index": index, **call, "function": call["function"] | {"arguments": ""}}]}
        for piece in fragments(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
