"""Writes the tools of a Responses request, and the fields that go with them."""

from collections.abc import Sequence

from toolbridge.model.json import Json, present
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, AnyTool, Choice, HostedTool, Tool, WebSearch
from toolbridge.profile import Profile
from toolbridge.protocols.responses import search
from toolbridge.protocols.responses.traits import ResponsesDialect

_SOURCES = "web_search_call.action.sources"


def write_tool_fields(body: Json, request: Request, profile: Profile) -> None:
    if _lost_its_search(request):
        body.pop("max_tool_calls", None)
    tools, choice = request.tools, request.choice
    if not tools and not request.declarations:
        if body.get("tools"):
            for key in ("tools", "tool_choice", "parallel_tool_calls", "max_tool_calls"):
                body.pop(key, None)
        return

    if choice is None and body.get("tool_choice"):
        del body["tool_choice"]
    elif choice and not _passes_through(choice, profile):
        body["tool_choice"] = _choice(choice)
        if choice.tool == WEB_SEARCH:
            tools = [tool for tool in tools if isinstance(tool, WebSearch)]
    if tools or "tools" in body:
        body["tools"] = write_tools(tools, profile)
    if not request.native:
        body["parallel_tool_calls"] = request.parallel is not False
    if request.search:
        _write_search_fields(body, request.search, request, profile)


def _lost_its_search(request: Request) -> bool:
    """Whether the rules took away the client's web search, and no other hosted tool is left for its limit."""
    if any(isinstance(tool, (WebSearch, HostedTool)) for tool in request.tools):
        return False
    body = request.original or {}
    items = body["input"] if "max_tool_calls" in body and isinstance(body.get("input"), list) else []
    holders = [body, *(item for item in items if item.get("type") == "additional_tools")]
    return any(search.is_tool(tool) for holder in holders for tool in holder.get("tools") or ())


def _passes_through(choice: Choice, profile: Profile) -> bool:
    """Whether the client's own spelling of a choice is still true. A namespace that it names may be gone."""
    if choice.original is None:
        return False
    names_namespace = isinstance(choice.original, dict) and "namespace" in choice.original
    return not (choice.tool and names_namespace and "namespace" not in profile.tools.tool_kinds)


def _choice(choice: Choice) -> Json | str:
    if choice.tool is None:
        return choice.mode
    if choice.tool == WEB_SEARCH:
        return "required"  # beside no other tool. Not every backend takes a choice that names a hosted tool.
    return present(type=choice.tool.kind, name=choice.tool.name, namespace=choice.tool.namespace)


def _write_search_fields(body: Json, hosted: WebSearch, request: Request, profile: Profile) -> None:
    body.pop("max_tool_calls", None)
    if profile.search.limits_search:
        body |= present(max_tool_calls=hosted.max_uses)
    for key in search.dropped_fields(hosted, profile.dialect_as(ResponsesDialect)):
        request.notice(f"tools.{key}")
    is_checked = hosted.blocked_domains or (hosted.allowed_domains and not profile.search.trusted_allow_list)
    included = body.get("include") or []
    if (is_checked or not request.native) and _SOURCES not in included:
        body["include"] = [*included, _SOURCES]


def write_tools(tools: Sequence[AnyTool], profile: Profile) -> list[Json]:
    """A list of declarations. A namespace is declared once, where its first tool stands."""
    written: list[Json] = []
    members: dict[str, list[Json]] = {}
    for tool in tools:
        group = tool.group if isinstance(tool, Tool) else None
        if group is None or group.original is None:
            written.append(_tool(tool, profile))
            continue
        if group.name not in members:
            members[group.name] = []
            key = "children" if "children" in group.original else "tools"
            written.append(group.original | {key: members[group.name]})
        members[group.name].append(_tool(tool, profile))
    return written


def _tool(tool: AnyTool, profile: Profile) -> Json:
    if isinstance(tool, WebSearch):
        return search.write_tool(tool, profile.dialect_as(ResponsesDialect))
    if isinstance(tool, HostedTool):
        return tool.original
    if tool.original is not None:
        return tool.original if tool.is_predefined else _updated(tool.original, tool)
    declared = present(name=tool.name.name, description=tool.description)
    if tool.name.kind == "custom":
        grammar = tool.grammar and {"type": "grammar", "syntax": tool.grammar[0], "definition": tool.grammar[1]}
        return {"type": "custom", **declared, **present(format=grammar)}
    # Left out, `strict` means strict here, and the model then fills in every optional parameter.
    return {"type": "function", **declared, "parameters": tool.schema, "strict": tool.strict}


def _updated(original: Json, tool: Tool) -> Json:
    """The client's own declaration, with what the rules have changed."""
    name = tool.name.name if "name" in original else None  # a tool search has none
    updated = original | present(name=name, description=tool.description, parameters=tool.schema)
    if updated.get("defer_loading") and not tool.deferred:
        del updated["defer_loading"]
    if updated.get("strict") and not tool.strict:
        updated["strict"] = False
    return updated
