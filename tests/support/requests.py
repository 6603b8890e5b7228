"""What a model would find in a request body, whichever of the three protocols it is in."""

import json

from tests.support.script import Call


def tools(body):
    """Declarations by name, wherever they stand. A namespace's tool is `namespace.name`; a nameless one, its type."""
    declared = list(body.get("tools") or [])
    for entry in _entries(body):
        if entry.get("type") in ("additional_tools", "tool_search_output"):
            declared += entry["tools"]
    found = {}
    for tool in declared:
        if tool.get("type") == "namespace":
            found |= {f"{tool['name']}.{child['name']}": child for child in tool["tools"]}
        else:
            tool = tool.get("function", tool)
            found[tool.get("name") or tool["type"]] = tool
    return found


def schema(tool):
    return tool.get("input_schema") or tool["parameters"]


def calls(body):
    """The calls to client tools in the history, with JSON arguments parsed."""
    found = []
    for entry in _entries(body):
        match entry:
            case {"type": "tool_use", "id": id, "name": name, "input": arguments}:
                found.append(Call(name, arguments, id))
            case {"type": "function", "id": id, "function": {"name": name, "arguments": arguments}}:
                found.append(Call(name, json.loads(arguments), id))
            case {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}:
                found.append(Call(name, json.loads(arguments), id, entry.get("namespace")))
            case {"type": "custom_tool_call", "call_id": id, "name": name, "input": raw}:
                found.append(Call(name, raw, id, entry.get("namespace"), kind="custom"))
            case {"type": "tool_search_call", "call_id": id, "arguments": arguments}:
                found.append(Call("tool_search", arguments, id, kind="tool_search"))
    return found


def results(body):
    """The text of each call's result, by call id, in order."""
    found = {}
    for entry in _entries(body):
        match entry:
            case {"type": "tool_result", "tool_use_id": id} | {"role": "tool", "tool_call_id": id}:
                found[id] = _text(entry.get("content"))
            case {"type": "tool_search_output", "call_id": id, "tools": loaded}:
                found[id] = json.dumps(loaded)
            case {"call_id": id, "output": output}:
                found[id] = _text(output)
    return found


def last_result(body):
    return next(reversed(results(body).values()), "")


def text(body, role=None):
    """All prompts, messages and results, or only the messages of one role."""
    if role:
        return _text([message for message in _messages(body) if message.get("role") == role])
    return _text([body.get("system"), body.get("instructions"), *_messages(body)])


def _messages(body):
    messages = body.get("messages") or body.get("input") or []
    return [{"role": "user", "content": messages}] if isinstance(messages, str) else messages


def _entries(body):
    for message in _messages(body):
        yield message
        if isinstance(message.get("content"), list):
            yield from message["content"]
        yield from message.get("tool_calls") or []


def _text(value):
    match value:
        case str():
            return value
        case list():
            return "\n".join(filter(None, map(_text, value)))
        case {"text": inner} | {"content": inner} | {"output": inner}:
            return _text(inner)
        case {"type": "encrypted_content", "encrypted_content": task}:  # how Codex hands a sub-agent its task
            return task
    return ""
