"""A script in OpenAI Responses."""

from tests.support.dialects import openai_shared
from tests.support.dialects.openai_shared import cited
from tests.support.script import Call, Reasoning, Search, Text, fresh_id, unpack
from tests.support.wire.sse import event, fragments

OVERFLOW = "Your input exceeds the context window of this model."
INCOMPLETE = {"length": "max_output_tokens", "refusal": "content_filter"}

error = openai_shared.error


def reply(script):
    content, usage, stop = unpack(script)
    return {
        "id": fresh_id("resp"),
        "object": "response",
        "created_at": 1_700_000_000,
        "model": "scripted",
        "status": "incomplete" if stop in INCOMPLETE else "completed",
        "error": None,
        "incomplete_details": {"reason": INCOMPLETE[stop]} if stop in INCOMPLETE else None,
        "output": [_item(step) for step in content],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": usage.input,
            "input_tokens_details": {"cached_tokens": usage.cached},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning},
            "total_tokens": usage.input + usage.output,
        },
    }


def stream(script):
    for number, (kind, fields) in enumerate(_events(reply(script))):
        yield event({"type": f"response.{kind}", **fields, "sequence_number": number})


def _item(step):
    match step:
        case Text():
            text, spans = cited(step)
            part = {"type": "output_text", "text": text, "annotations": [{"type": "url_citation", **s} for s in spans]}
            return _finished("message", "msg", role="assistant", content=[part])
        case Reasoning(text, signature):
            summary = [{"type": "summary_text", "text": text}] if text else []
            return {"id": fresh_id("rs"), "type": "reasoning", "summary": summary, "encrypted_content": signature}
        case Search(query, sources):
            action = {"type": "search", "query": query, "queries": [query]}
            found = {"sources": [{"type": "url", "url": source.url} for source in sources]} if sources else {}
            return _finished("web_search_call", "ws", action=action | found)
        case Call(kind="tool_search"):
            return _finished("tool_search_call", "tsc", call_id=step.id, execution="client", arguments=step.arguments)
        case Call():
            names = {"call_id": step.id, "name": step.name, **({"namespace": step.namespace} if step.namespace else {})}
            if step.kind == "custom":
                return _finished("custom_tool_call", "ctc", **names, input=step.raw)
            return _finished("function_call", "fc", **names, arguments=step.raw)


def _finished(kind, prefix, **fields):
    return {"id": fresh_id(prefix), "type": kind, "status": "completed", **fields}


def _events(response):
    opening = response | {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    yield "created", {"response": opening}
    yield "in_progress", {"response": opening}
    for index, item in enumerate(response["output"]):
        yield "output_item.added", {"output_index": index, "item": _begun(item)}
        for kind, fields in _progress(item):
            yield kind, {"item_id": item["id"], "output_index": index, **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}


def _begun(item):
    empty = {"status": "in_progress", "content": [], "summary": [], "input": "", "arguments": ""}
    if item["type"] == "tool_search_call":
        empty["arguments"] = {}
    return {key: empty.get(key, value) for key, value in item.items() if key not in ("action", "encrypted_content")}


def _progress(item):
    match item:
        case {"type": "message", "content": [part]}:
            place = {"content_index": 0}
            yield "content_part.added", place | {"part": part | {"text": "", "annotations": []}}
            yield from _deltas("output_text", part["text"], **place, logprobs=[])
            for index, annotation in enumerate(part["annotations"]):
                yield "output_text.annotation.added", place | {"annotation_index": index, "annotation": annotation}
            yield "output_text.done", place | {"text": part["text"], "logprobs": []}
            yield "content_part.done", place | {"part": part}
        case {"type": "reasoning", "summary": [part]}:
            place = {"summary_index": 0}
            yield "reasoning_summary_part.added", place | {"part": part | {"text": ""}}
            yield from _deltas("reasoning_summary_text", part["text"], **place)
            yield "reasoning_summary_text.done", place | {"text": part["text"]}
            yield "reasoning_summary_part.done", place | {"part": part}
        case {"type": "function_call", "arguments": arguments}:
            yield from _deltas("function_call_arguments", arguments)
            yield "function_call_arguments.done", {"arguments": arguments}
        case {"type": "custom_tool_call", "input": text}:
            yield from _deltas("custom_tool_call_input", text)
            yield "custom_tool_call_input.done", {"input": text}
        case {"type": "web_search_call"}:
            for stage in ("in_progress", "searching", "completed"):
                yield f"web_search_call.{stage}", {}


def _deltas(kind, text, **fields):
    return [(f"{kind}.delta", {**fields, "delta": piece}) for piece in fragments(text)]
