"""Reads the `input` of a Responses request. Each item is a turn of its own, and writers join them as they need."""

from toolbridge.model.json import Json, Malformed, maybe, need, objects
from toolbridge.model.parts import MARK, Compaction, Media, Opaque, Part, Reasoning, Result, Search, Text
from toolbridge.model.request import Finding, Request, Role, Turn
from toolbridge.model.tools import PREDEFINED_KINDS, Kind
from toolbridge.protocols.base.unknown import as_labelled_text, unknown_call, unknown_content
from toolbridge.protocols.openai_shared.request import read_file
from toolbridge.protocols.responses import calls, fields, predefined, search
from toolbridge.protocols.responses.read_tools import read_declaration
from toolbridge.protocols.responses.updates import read_update

_ROLES: dict[object, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_CIPHERTEXT = "gAAAAA"  # how a value that OpenAI really encrypted begins
_PREDEFINED_RESULTS = {f"{kind}_call_output": kind for kind in PREDEFINED_KINDS}
_MADE_BY_MODEL = ("program", "mcp_list_tools", "mcp_approval_request")  # beside the types that end in `_call`
_BRIDGES_STORE = "bridges_store"  # no upstream has this, so none can look up an item that the bridge made
_SEND_ITEMS = "It names a stored item, and the bridge stores none. Set `store: false`, so that items are sent whole."


def read_history(body: Json, request: Request) -> list[Turn]:
    given = body.get("input")
    if isinstance(given, str):
        return [Turn("user", [Text(given, given)])]
    if given is None:  # which is fine beside a stored prompt or conversation
        request.findings["input"] = Finding("malformed", "`input` must be a list")
    request.is_partial = bool(body.get("previous_response_id") or body.get("conversation"))
    return [_turn(item, request) for item in objects(body, "input")]


def _turn(item: Json, request: Request) -> Turn:
    kind = maybe(item, "type", str) or ("message" if "role" in item else "item_reference")
    turn = _known_turn(kind, item, request)
    if turn is None:
        return _unknown_turn(kind, item)
    fields.ITEM.review(item, request)
    return turn


def _unknown_turn(kind: str, item: Json) -> Turn:
    """An item that has no translation, as labelled text. A call and its output stay a call and its result."""
    part = as_labelled_text(f"an item of type `{kind}`", item)
    call_id = item.get("call_id")
    if kind.endswith("_call") or kind in _MADE_BY_MODEL:
        if isinstance(call_id, str):
            part.stand_in = [unknown_call(call_id, item)]
        return Turn("assistant", [part])
    if isinstance(call_id, str):
        part.stand_in = [Result(call_id, part.stand_in or [])]
        return Turn("user", [part])
    return Turn(_ROLES.get(str(item.get("role")), "user"), [part])


def _known_turn(kind: str, item: Json, request: Request) -> Turn | None:
    if kind == "message":
        return Turn(_role(item), _content(item, "content", request), item)
    if calls.is_call(item):
        call = calls.read_call(item)
        call.original = item
        call.is_async = item.get("async") is True
        return Turn("assistant", [call])
    match kind:
        case "function_call_output" | "custom_tool_call_output" if item.get("call_id"):
            called: Kind = "function" if kind == "function_call_output" else "custom"
            return Turn("user", [Result(need(item, "call_id", str), _content(item, "output", request), item, called)])
        case "function_call_output" | "custom_tool_call_output":
            return Turn("user", [_named_output(item, request)])
        case "tool_search_output" if item.get("execution") != "server" and item.get("call_id"):
            loaded = read_declaration(item, request, needs=None)
            return Turn("user", [Result(need(item, "call_id", str), [loaded], item, "tool_search")])
        case "tool_search_output":
            return Turn("system", [read_declaration(item, request, needs="tool_search")])
        case "tool_search_call":  # a hosted one, whose output declares what it found
            return Turn("assistant", [Opaque("a tool search", item, stand_in=[], needs="tool_search")])
        case "additional_tools":
            return Turn("system", [read_declaration(item, request, needs="additional_tools")])
        case "configuration_update":
            return Turn("system", [read_update(item, request)])
        case "reasoning":
            token = maybe(item, "encrypted_content", str)
            unsigned = bool(item.get("content")) and not token
            return Turn("assistant", [Reasoning(token=token, original=item, unsigned=unsigned)])
        case "web_search_call":
            return Turn("assistant", [search.read_item(item, Search(maybe(item, "id", str) or "", original=[item]))])
        case "agent_message":
            heading = Text(f"Message from agent {item.get('author')} to {item.get('recipient')}:")
            return Turn("user", [heading, *_content(item, "content", request)], item)
        case "compaction" | "compaction_summary":
            return Turn("user", [Compaction(need(item, "encrypted_content", str), item)])
        case "context_compaction" if item.get("encrypted_content"):
            return Turn("user", [Compaction(need(item, "encrypted_content", str), item)])
        case "context_compaction":  # Codex's mark of where it compacted
            return Turn("user", [Opaque("a mark of a compaction", item, stand_in=[])])
        case "compaction_trigger":
            request.compact = True
            return Turn("user", [Compaction("", item)])
        case "item_reference":
            return Turn("assistant", [_reference(item, request)])
    if kind in _PREDEFINED_RESULTS:
        return Turn("user", [_predefined_result(_PREDEFINED_RESULTS[kind], item)])
    return None


def _predefined_result(kind: Kind, item: Json) -> Result:
    call_id = maybe(item, "call_id", str) or need(item, "id", str)  # a local shell's output has only an `id`
    return Result(call_id, predefined.read_output(kind, item), item, kind, error=item.get("status") == "failed")


def _named_output(item: Json, request: Request) -> Opaque:
    """Read an output that answers no call, and has a name instead. It is how Codex passes on the user's `/goal`."""
    name = ".".join(filter(None, [maybe(item, "namespace", str), maybe(item, "name", str)])) or "Output"
    said: list[Part] = [Text(f"{name}:"), *_content(item, "output", request)]
    return Opaque("an output with no call", item, stand_in=said, needs="named_output")


def _reference(item: Json, request: Request) -> Opaque:
    """Read a reference to an item that the upstream has stored. Only reasoning can be done without."""
    item_id = maybe(item, "id", str) or ""
    part = Opaque("an `item_reference`", item, advice=_SEND_ITEMS)
    if item_id.startswith("rs_"):
        part.stand_in, part.notice = [], "reasoning"
    if f"_{MARK}_" in item_id:
        part.needs = _BRIDGES_STORE
    else:
        request.is_partial = True
    return part


def _role(message: Json) -> Role:
    role = _ROLES.get(maybe(message, "role", str))
    if role is None:
        raise Malformed("a message's `role` must be user, assistant, system or developer")
    return role


def _content(holder: Json, key: str, request: Request) -> list[Part]:
    content = holder.get(key)
    if isinstance(content, str):
        return [Text(content, content)]
    return [_part(part, request) for part in objects(holder, key)]


def _part(part: Json, request: Request) -> Part:
    fields.PART.review(part, request)
    match part.get("type"):
        case "input_text" | "output_text" | "text":
            return Text(need(part, "text", str), part)
        case "refusal":
            return Text(need(part, "refusal", str), part)
        case "encrypted_content":
            return _task(part)
        case "input_image" if part.get("image_url"):
            return Media("image", need(part, "image_url", str), detail=maybe(part, "detail", str), original=part)
        case "input_image" | "input_file":
            return read_file(part, part)
    return unknown_content(part)


def _task(part: Json) -> Text | Opaque:
    """A sub-agent's task, which Codex passes on as the parent's model wrote it. Only OpenAI's models encrypt it."""
    task = need(part, "encrypted_content", str)
    if task.startswith(_CIPHERTEXT):
        return as_labelled_text("a message that OpenAI encrypted, which cannot be read", part)
    return Text(task)
