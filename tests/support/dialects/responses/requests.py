"""What a model finds in a request of OpenAI Responses. A function finds nothing in a shape that it does not know."""

import json

from tests.support.script import Call

PROMPT = "instructions"
SCHEMA = "parameters"


def effort(body):
    return (body.get("reasoning") or {}).get("effort")


def entries_in(message):
    """None, because calls and results stand beside the messages."""
    return []


def tools_loaded_by(entry):
    return entry["tools"] if entry.get("type") in ("additional_tools", "tool_search_output") else []


def declared_by(tool):
    if tool.get("type") == "namespace":
        return {f"{tool['name']}.{child['name']}": child for child in tool["tools"]}
    return None


def call_in(entry):
    match entry:
        case {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}:
            return Call(name, json.loads(arguments), id, entry.get("namespace"))
        case {"type": "custom_tool_call", "call_id": id, "name": name, "input": raw}:
            return Call(name, raw, id, entry.get("namespace"), kind="custom")
        case {"type": "tool_search_call", "call_id": id, "arguments": arguments}:
            return Call("tool_search", arguments, id, kind="tool_search")
    return None


def result_in(entry):
    match entry:
        case {"type": "tool_search_output", "call_id": id, "tools": loaded}:
            return id, json.dumps(loaded)
        case {"call_id": id, "output": output}:
            return id, output
    return None


def content_of(entry):
    if entry.get("type") == "encrypted_content":  # how Codex hands a sub-agent its task
        return entry.get("encrypted_content")
    return entry.get("text") or entry.get("content") or entry.get("output")
