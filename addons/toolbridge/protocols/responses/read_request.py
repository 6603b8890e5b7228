from toolbridge.model.json import Json, Malformed, maybe, need, number, objects, strings
from toolbridge.model.parts import Compaction, Declaration, Media, Opaque, Part, Reasoning, Result, Search, Text
from toolbridge.model.profile import ProtocolName
from toolbridge.model.request import Request, Role, Turn
from toolbridge.model.tools import WEB_SEARCH, Choice, Kind, Namespace, Tool, ToolName, WebSearch
from toolbridge.protocols import openai
from toolbridge.protocols.fields import unknown_content, unknown_tool
from toolbridge.protocols.responses import calls, fields, search

_ROLES: dict[object, Role] = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_ALWAYS_INCLUDED = ("reasoning.encrypted_content", "web_search_call.action.sources")
_CIPHERTEXT = "gAAAAA"  # how a value that OpenAI really encrypted begins


def read_request(body: Json, upstream: ProtocolName) -> Request:
    request = Request("responses", upstream, need(body, "model", str), bool(maybe(body, "stream", bool)))
    request.raw = fields.REQUEST.review(body, request)
    for tool in objects(body, "tools"):
        is_search = str(tool.get("type")).startswith("web_search")
        request.tools += [search.read_tool(tool, request)] if is_search else _tools(tool, request)
    if (instructions := maybe(body, "instructions", str)) and not request.native:
        request.turns.append(Turn("system", [Text(instructions)]))
    if isinstance(text := body.get("input"), str):
        request.turns.append(Turn("user", [Text(text)]))
    else:
        if not request.native:
            need(body, "input", list)
        request.turns += filter(None, (_turn(item, request) for item in objects(body, "input")))

    request.choice = _choice(body.get("tool_choice"), request)
    request.parallel = maybe(body, "parallel_tool_calls", bool)
    request.max_tokens = maybe(body, "max_output_tokens", int)
    request.temperature, request.top_p = number(body, "temperature"), number(body, "top_p")
    for declared in request.tools:
        if isinstance(declared, WebSearch):
            declared.max_uses = maybe(body, "max_tool_calls", int)
            if declared.max_uses is not None and declared.max_uses < 1:
                raise Malformed("`max_tool_calls` must be at least 1. For no search, leave the tool out")
    _read_output(body, request)
    return request


def _read_output(body: Json, request: Request) -> None:
    reasoning = maybe(body, "reasoning", dict) or {}
    request.effort = maybe(reasoning, "effort", str)
    included = strings(body, "include")
    if request.native:
        return
    fields.REASONING.review(reasoning, request)
    if reasoning and request.effort != "none":
        request.thinking = "shown" if reasoning.get("summary") else "hidden"
    text = maybe(body, "text", dict) or {}
    fields.TEXT.review(text, request)
    if shape := maybe(text, "format", dict):
        fields.FORMAT.review(shape, request)
        request.format = openai.read_format(shape.get("type"), shape)
    for entry in included:
        if entry not in _ALWAYS_INCLUDED:
            request.notice(f"include.{entry}")


def _namespace(namespace: Json, request: Request) -> list[Tool | Opaque]:
    raw = fields.TOOL.review(namespace, request)
    group = Namespace(need(namespace, "name", str), maybe(namespace, "description", str) or "", raw)
    children = objects(namespace, "tools") or objects(namespace, "children")
    members = [member for child in children for member in _tools(child, request, group)]
    understood = members and all(isinstance(member, Tool) for member in members)
    return members if understood or not raw else [Opaque(raw)]


def _tools(tool: Json, request: Request, group: Namespace | None = None) -> list[Tool | Opaque]:
    kind: Kind
    match tool.get("type"):
        case "namespace" if group is None:
            return _namespace(tool, request)
        case "function":
            kind = "function"
        case "custom":
            kind = "custom"
        case "tool_search" if tool.get("execution") == "client":
            kind = "tool_search"
        case _:
            return [unknown_tool(tool, request)]
    return [
        Tool(
            calls.read_name(tool, kind, group.name if group else None),
            maybe(tool, "description", str),
            maybe(tool, "parameters", dict),
            strict=bool(maybe(tool, "strict", bool)),
            grammar=openai.read_grammar(maybe(tool, "format", dict) or {}),
            deferred=bool(maybe(tool, "defer_loading", bool)),
            group=group,
            raw=fields.TOOL.review(tool, request),
        )
    ]


def _choice(choice: object, request: Request) -> Choice | None:
    match choice:
        case None:
            return None
        case "auto" | "none" | "required":
            return Choice(choice, raw=choice if request.native else None)
        case {"type": "allowed_tools"} if isinstance(choice, dict):
            allowed = [name for tool in objects(choice, "tools") for name in _chosen(tool, request)]
            mode = maybe(choice, "mode", str) == "required"
            return Choice("required" if mode else "auto", allowed=allowed, raw=fields.CHOICE.review(choice, request))
        case dict():
            forced = next(iter(_chosen(choice, request)), None)
            return Choice("required", forced, raw=fields.CHOICE.review(choice, request))
    raise Malformed("`tool_choice` must be auto, none, required or an object")


def _chosen(tool: Json, request: Request) -> list[ToolName]:
    match tool.get("type"):
        case "function" | "custom" | "tool_search" as kind:
            return [calls.read_name(tool, kind, maybe(tool, "namespace", str))]
        case "namespace":
            return [each.name for each in request.client_tools() if each.group and each.group.name == tool.get("name")]
        case str(kind) if kind.startswith("web_search"):
            return [WEB_SEARCH]
    unknown_tool(tool, request)
    return []


def _turn(item: Json, request: Request) -> Turn | None:
    """Each item is a turn of its own. Writers join them as their protocols need."""
    kind = maybe(item, "type", str) or ("message" if "role" in item else "item_reference")
    raw = fields.ITEM.review(item, request)
    match kind:
        case "message":
            if maybe(item, "role", str) not in _ROLES:
                raise Malformed("a message's `role` must be user, assistant, system or developer")
            return Turn(_ROLES[item["role"]], [] if raw else _content(item, "content", request), raw)
        case "function_call" | "custom_tool_call" | "tool_search_call" if calls.is_call(item):
            call = calls.read_call(item)
            call.raw = raw
            return Turn("assistant", [call])
        case "function_call_output" | "custom_tool_call_output" if not raw or "call_id" in item:
            called: Kind = "function" if kind == "function_call_output" else "custom"
            output = _content(item, "output", request)
            return Turn("user", [Result(need(item, "call_id", str), output, raw, called)])
        case "tool_search_output" if item.get("execution") != "server":
            loaded: list[Part] = [_declaration(item, request, None)]
            return Turn("user", [Result(need(item, "call_id", str), loaded, raw, "tool_search")])
        case "additional_tools" | "tool_search_output":
            return Turn("system", [_declaration(item, request, raw)])
        case "tool_search_call" if not raw:
            return None  # hosted: its output declares what it found
        case "reasoning":
            return Turn("assistant", [Reasoning(token=maybe(item, "encrypted_content", str), raw=raw)])
        case "web_search_call":
            found = Search(maybe(item, "id", str) or "", raw=[raw] if raw else None)
            return Turn("assistant", [search.read_item(item, found)])
        case "agent_message":
            heading = Text(f"Message from agent {item.get('author')} to {item.get('recipient')}:")
            return Turn("user", [heading, *_content(item, "content", request)], raw)
        case "compaction" | "compaction_summary":
            return Turn("user", [Compaction(need(item, "encrypted_content", str), raw)])
        case "compaction_trigger":
            request.compact = True
            return Turn("user", [Compaction("", raw)])
    return Turn("user", [unknown_content(item, request, f"an input item of type `{kind}`")])


def _declaration(item: Json, request: Request, raw: Json | None) -> Declaration:
    tools: list[Tool | Opaque] = []
    for tool in objects(item, "tools"):
        if str(tool.get("type")).startswith("web_search"):
            request.tools.append(search.read_tool(tool, request))  # the rules for search look there alone
        else:
            tools += _tools(tool, request)
    request.declarations.append(Declaration(tools, raw))
    return request.declarations[-1]


def _content(holder: Json, key: str, request: Request) -> list[Part]:
    if isinstance(text := holder.get(key), str):
        return [Text(text)]
    return [_part(part, request) for part in objects(holder, key)]


def _part(part: Json, request: Request) -> Part:
    raw = fields.PART.review(part, request)
    match part.get("type"):
        case "input_text" | "output_text" | "text":
            return Text(need(part, "text", str), raw)
        case "refusal":
            return Text(need(part, "refusal", str), raw)
        case "encrypted_content":
            # Codex puts a sub-agent's task here as the parent's model wrote it, and only OpenAI's models encrypt it.
            task = need(part, "encrypted_content", str)
            return (
                unknown_content(part, request, "a message that OpenAI encrypted")
                if task.startswith(_CIPHERTEXT)
                else Text(task)
            )
        case "input_image" if not raw and part.get("image_url"):
            return Media("image", need(part, "image_url", str), detail=maybe(part, "detail", str))
        case "input_image" | "input_file" if not raw:
            return openai.read_file(part, request)
    return unknown_content(part, request)
