"""What a model finds in a request of Anthropic Messages. A function finds nothing in a shape that it does not know."""

from tests.support.script import Call

PROMPT = "system"
SCHEMA = "input_schema"


def effort(body):
    return (body.get("output_config") or {}).get("effort")


def entries_in(message):
    content = message.get("content")
    return content if isinstance(content, list) else []


def tools_loaded_by(entry):
    return []


def declared_by(tool):
    return {tool["name"]: tool} if "input_schema" in tool else None


def call_in(entry):
    if entry.get("type") == "tool_use":
        return Call(entry["name"], entry["input"], entry["id"])
    return None


def result_in(entry):
    if entry.get("type") == "tool_result":
        return entry["tool_use_id"], entry.get("content")
    return None


def content_of(entry):
    return entry.get("text") or entry.get("content")
