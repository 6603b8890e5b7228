"""Reads the `input` of a Responses request. Each item is a turn of its own, and writers join them as they need."""

from toolbridge.model.json import Json, Malformed, maybe, need, objects
from toolbridge.model.parts import Compaction, Declaration, Media, Opaque, Part, Reasoning, Result, Search, Text
from toolbridge.model.request import Finding, Request, Role, Turn
from toolbridge.model.tools import Kind, WebSearch
from toolbridge.protocols.base.fields import unknown_content
from toolbridge.protocols.openai_shared.request import read_file
from toolbridge.protocols.responses import calls, fields, search
from toolbridge.protocols.responses.read_tools import read_tools

_ROLES: dict[object, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_CIPHERTEXT = "gAAAAA"  # how a value that OpenAI really encrypted begins


def read_history(body: Json, request: Request) -> list[Turn]:
    given = body.get("input")
    if isinstance(given, str):
        return [Turn("user", [Text(given, given)])]
    if given is None:  # which is fine beside a stored prompt or conversation
        request.findings["input"] = Finding("malformed", "`input` must be a list")
    return [_turn(item, request) for item in objects(body, "input")]


def _turn(item: Json, request: Request) -> Turn:
    fields.ITEM.review(item, request)
    kind = maybe(item, "type", str) or ("message" if "role" in item else "item_reference")
    match kind:
        case "message":
            return Turn(_role(item), _content(item, "content", request), item)
        case "function_call" | "custom_tool_call" | "tool_search_call" if calls.is_call(item):
            call = calls.read_call(item)
            call.original = item
            return Turn("assistant", [call])
        case "function_call_output" | "custom_tool_call_output" if "call_id" in item:
            called: Kind = "function" if kind == "function_call_output" else "custom"
            return Turn("user", [Result(need(item, "call_id", str), _content(item, "output", request), item, called)])
        case "tool_search_output" if item.get("execution") != "server":
            loaded = _declaration(item, request, needs=None)
            return Turn("user", [Result(need(item, "call_id", str), [loaded], item, "tool_search")])
        case "tool_search_output":
            return Turn("system", [_declaration(item, request, needs="tool_search")])
        case "tool_search_call":  # a hosted one, whose output declares what it found
            return Turn("user", [Opaque("a tool search", item, stand_in=[], needs="tool_search")])
        case "additional_tools":
            return Turn("system", [_declaration(item, request, needs="additional_tools")])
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
        case "compaction_trigger":
            request.compact = True
            return Turn("user", [Compaction("", item)])
    return Turn("user", [Opaque(f"an input item of type `{kind}`", item)])


def _role(message: Json) -> Role:
    role = _ROLES.get(maybe(message, "role", str))
    if role is None:
        raise Malformed("a message's `role` must be user, assistant, system or developer")
    return role


def _declaration(item: Json, request: Request, needs: str | None) -> Declaration:
    """Read the tools in an item. A search among them joins the request's own, where the rules for search look."""
    declaration = Declaration([], item, needs)
    for tool in read_tools(item, request):
        if isinstance(tool, WebSearch):
            request.tools.append(tool)
        else:
            declaration.tools.append(tool)
    request.declarations.append(declaration)
    return declaration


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
        return Opaque("a message that OpenAI encrypted", part)
    return Text(task)
