"""What a model finds in a request of Anthropic Messages. A function finds nothing in a shape that it does not know."""

from tests.support.script import Call

PROMPT = "system"
SCHEMA = "input_schema"


def effort(body):
    return (body.get("output_config") or {}).get("effort")


def entries_in(message):
    """The pieces of a message that may be calls or results."""
    content = message.get("content")
    return content if isinstance(content, list) else []


def tools_loaded_by(entry):
    """The declarations that an entry of the history adds to the request's own."""
    return []


def declared_by(tool):
    """The tools in one declaration, by name."""
    return {tool["name"]: tool} if "input_schema" in tool else None


def call_in(entry):
    if entry.get("type") == "tool_use":
        return Call(entry["name"], entry["input"], entry["id"])
    return None


def result_in(entry):
    """The call id and the content of a result."""
    if entry.get("type") == "tool_result":
        return entry["tool_use_id"], entry.get("content")
    return None


def content_of(entry):
    """Where an entry keeps its words: a string, or further entries."""
    return entry.get("text") or entry.get("content")
