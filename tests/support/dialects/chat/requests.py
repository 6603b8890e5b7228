"""What a model finds in a request of Chat Completions. A function finds nothing in a shape that it does not know."""

import json

from tests.support.script import Call

PROMPT = None  # the system prompt is one of the messages
SCHEMA = "parameters"


def effort(body):
    return body.get("reasoning_effort")


def entries_in(message):
    return message.get("tool_calls") or []


def tools_loaded_by(entry):
    return []


def declared_by(tool):
    return {tool["function"]["name"]: tool["function"]} if "function" in tool else None


def call_in(entry):
    match entry:
        case {"type": "function", "id": id, "function": {"name": name, "arguments": arguments}}:
            return Call(name, json.loads(arguments), id)
    return None


def result_in(entry):
    if entry.get("role") == "tool":
        return entry["tool_call_id"], entry.get("content")
    return None


def content_of(entry):
    return entry.get("text") or entry.get("content")
