"""The three kinds of call that a Responses client runs, as items."""

from toolbridge.model.json import Json, as_object, as_text, maybe, need
from toolbridge.model.parts import Call
from toolbridge.model.tools import TOOL_SEARCH, Kind, ToolName

CALL_TYPES: dict[Kind, str] = {
    "function": "function_call",
    "custom": "custom_tool_call",
    "tool_search": "tool_search_call",
}
RESULT_TYPES: dict[Kind, str] = {
    "function": "function_call_output",
    "custom": "custom_tool_call_output",
    "tool_search": "tool_search_output",
}
_KINDS = {item_type: kind for kind, item_type in CALL_TYPES.items()}
ID_PREFIXES = {
    "function_call": "fc",
    "custom_tool_call": "ctc",
    "tool_search_call": "tsc",
    "function_call_output": "fco",
    "custom_tool_call_output": "ctco",
    "tool_search_output": "tso",
}
# The events that stream a call's arguments, and the field that holds them.
STREAMS: dict[Kind, tuple[str, str]] = {
    "function": ("response.function_call_arguments", "arguments"),
    "custom": ("response.custom_tool_call_input", "input"),
}


def is_call(item: Json) -> bool:
    """Whether the client runs it. A hosted tool search is the upstream's own business."""
    return item.get("type") in CALL_TYPES.values() and item.get("execution") != "server"


def read_name(item: Json, kind: Kind, namespace: str | None) -> ToolName:
    """The name of the tool that an item calls or declares."""
    if kind == "tool_search":
        return TOOL_SEARCH
    if namespace == "functions":  # Codex's default namespace, which calls may leave out
        namespace = None
    return ToolName(need(item, "name", str), namespace or None, kind)


def read_call(item: Json) -> Call:
    kind = _KINDS[item["type"]]
    text = as_text(item.get("input" if kind == "custom" else "arguments"))
    tool = read_name(item, kind, maybe(item, "namespace", str))
    call_id = maybe(item, "call_id", str) or maybe(item, "id", str) or ""
    return Call(call_id, tool, text)


def write_call(call: Call, arguments: str) -> Json:
    """A call's item. `arguments` is given apart, because the item that announces a call has none yet."""
    name, namespace, kind = call.tool
    item: Json = {"type": CALL_TYPES[kind], "call_id": call.id}
    if kind == "tool_search":
        return item | {"execution": "client", "arguments": as_object(arguments) or {}}
    _, field = STREAMS[kind]
    item["name"] = name
    item[field] = arguments
    if namespace:
        item["namespace"] = namespace
    if call.plaintext:
        item["encrypted_function_args"] = []  # or Codex hands the text to a sub-agent as if it were ciphertext
    return item
