"""The kinds of call that a Responses client runs, as items."""

from toolbridge.model.json import Json, as_object, as_text, maybe, need
from toolbridge.model.parts import Call
from toolbridge.model.tools import PREDEFINED_KINDS, TOOL_SEARCH, Kind, ToolName
from toolbridge.protocols.responses import predefined

CALL_TYPES: dict[Kind, str] = {
    "function": "function_call",
    "custom": "custom_tool_call",
    "tool_search": "tool_search_call",
    **{kind: f"{kind}_call" for kind in PREDEFINED_KINDS},
}
RESULT_TYPES: dict[Kind, str] = {
    "function": "function_call_output",
    "custom": "custom_tool_call_output",
    "tool_search": "tool_search_output",
    **{kind: f"{kind}_call_output" for kind in PREDEFINED_KINDS},
}
_KINDS = {item_type: kind for kind, item_type in CALL_TYPES.items()}
ID_PREFIXES = {
    "function_call": "fc",
    "custom_tool_call": "ctc",
    "tool_search_call": "tsc",
    "apply_patch_call": "apc",
    "shell_call": "sh",
    "local_shell_call": "lsh",
    "computer_call": "cu",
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
    """Whether the client runs it. A hosted tool search or shell is the upstream's own business."""
    if item.get("type") not in CALL_TYPES.values():
        return False
    return item.get("execution") != "server" and not predefined.runs_in_container(item)


def read_name(item: Json, kind: Kind, namespace: str | None) -> ToolName:
    """The name of the tool that an item calls or declares."""
    if kind == "tool_search":
        return TOOL_SEARCH
    if kind in PREDEFINED_KINDS:
        return predefined.name_of(kind)
    if namespace == "functions":  # Codex's default namespace, which calls may leave out
        namespace = None
    return ToolName(need(item, "name", str), namespace or None, kind)


def read_call(item: Json) -> Call:
    kind = _KINDS[item["type"]]
    if kind in PREDEFINED_KINDS:
        text = predefined.read_arguments(kind, item)
    else:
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
    if kind in PREDEFINED_KINDS:
        return item | predefined.write_arguments(kind, arguments)
    _, field = STREAMS[kind]
    item["name"] = name
    item[field] = arguments
    if namespace:
        item["namespace"] = namespace
    if call.plaintext:
        item["encrypted_function_args"] = []  # or Codex hands the text to a sub-agent as if it were ciphertext
    return item


def is_nameless(call_type: str) -> bool:
    """Whether a call's type alone says which tool it calls."""
    return call_type not in ("function_call", "custom_tool_call")
