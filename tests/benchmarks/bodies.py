"""An order as a request. Its tools, results and images are marked, so that the mock can tell if one was lost."""

import base64
import json
import random
import uuid

END_OF_TOOL, END_OF_RESULT = "END_OF_TOOL", "END_OF_RESULT"
IMAGE = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(340_000)).decode()

_REASONING = {
    "messages": {"thinking": {"type": "adaptive"}},
    "responses": {"reasoning": {"effort": "high", "summary": "auto"}, "include": ["reasoning.encrypted_content"]},
    "chat": {"reasoning_effort": "high"},
}
_SEARCH = {
    "messages": {"tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": 8}]},
    "responses": {"tools": [{"type": "web_search"}], "include": ["web_search_call.action.sources"]},
    "chat": {"web_search_options": {}},
}


def request_body(protocol, model, order):
    turns = [{"role": "user", "content": "Read the source files."}] if order.calls else []
    for index in range(order.calls):
        turns += _call_and_result(protocol, index, f"tool_{index % order.tools}")
    for _ in range(order.images):
        turns += [{"role": "user", "content": [_image(protocol)]}, {"role": "assistant", "content": "I see it."}]
    turns.append({"role": "user", "content": f"{order.prompt} {uuid.uuid4()}"})  # no cache can answer it

    body = {"model": model, "stream": bool(order.stream), "input" if protocol == "responses" else "messages": turns}
    if protocol == "messages":
        body["max_tokens"] = 32000
    if order.tools:
        body["tools"] = [_tool(protocol, index) for index in range(order.tools)]
    if extra := {"reasoning": _REASONING, "search": _SEARCH}.get(order.kind):
        body |= extra[protocol]
    return json.dumps(body).encode()


def is_whole(body, order):
    marks = {END_OF_TOOL: order.tools, END_OF_RESULT: order.calls, IMAGE: order.images}
    return all(body.count(mark.encode()) == count for mark, count in marks.items() if count)


def _tool(protocol, index):
    fields = {f"arg{n}": {"type": "string", "description": "A path inside the workspace."} for n in range(6)}
    schema = {"type": "object", "properties": fields, "required": ["arg0"]}
    named = {"name": f"tool_{index}", "description": "Reads a file and returns its lines. " * 15 + END_OF_TOOL}
    match protocol:
        case "messages":
            return {**named, "input_schema": schema}
        case "responses":
            return {"type": "function", **named, "parameters": schema}
        case "chat":
            return {"type": "function", "function": {**named, "parameters": schema}}


def _call_and_result(protocol, index, name):
    id, arguments = f"call_{index}", {"arg0": f"src/file_{index}.py"}
    output = "".join(f'{n:4}\tvalue_{index} = load("key_{n}", default=None)\n' for n in range(88)) + END_OF_RESULT
    function = {"name": name, "arguments": json.dumps(arguments)}
    match protocol:
        case "messages":
            return [
                {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": name, "input": arguments}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": output}]},
            ]
        case "responses":
            return [
                {"type": "function_call", "call_id": id, **function},
                {"type": "function_call_output", "call_id": id, "output": output},
            ]
        case "chat":
            return [
                {"role": "assistant", "tool_calls": [{"id": id, "type": "function", "function": function}]},
                {"role": "tool", "tool_call_id": id, "content": output},
            ]


def _image(protocol):
    match protocol:
        case "messages":
            return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": IMAGE}}
        case "responses":
            return {"type": "input_image", "image_url": f"data:image/png;base64,{IMAGE}"}
        case "chat":
            return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}}
