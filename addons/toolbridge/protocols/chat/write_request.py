"""Writes a Chat request: its tools and settings here, and its messages in `write_history`."""

from toolbridge.model.json import Json, dumps, present
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, Choice, HostedTool, Tool, WebSearch
from toolbridge.profile import Target
from toolbridge.protocols.chat.traits import ChatDialect
from toolbridge.protocols.chat.write_history import write_messages
from toolbridge.protocols.openai_shared.request import was_replaced, write_format


def write_request(request: Request, target: Target, stream: bool) -> Json:
    dialect = target.profile.dialect_as(ChatDialect)
    body = dict(request.original or {})
    body["model"] = target.model
    body["messages"] = write_messages(request, target.profile)
    if stream and not body.get("stream"):
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    _write_search(body, request.search)
    _write_tools(body, request)
    _write_limits(body, request, dialect)
    if not request.native or was_replaced(body.get("response_format"), request.format):
        body.pop("response_format", None)
        body |= present(response_format=write_format(request.format, nested=True))
    if not request.native:
        body |= present(temperature=request.temperature, top_p=request.top_p)
    if dialect.cache_control and not _sets_breakpoints(request):
        body["cache_control"] = {"type": "ephemeral"}
    return body


def _sets_breakpoints(request: Request) -> bool:
    """Whether a peer has cache breakpoints of its own. One more could be past the limit."""
    return request.native and b'"cache_control":' in dumps(request.original)


def _write_limits(body: Json, request: Request, dialect: ChatDialect) -> None:
    """Write the effort, the output limit and the stop sequences. The limit has two names, and servers take one."""
    clients_name = "max_tokens" if body.get("max_completion_tokens") is None else "max_completion_tokens"
    for key in ("max_completion_tokens", "max_tokens", "reasoning_effort"):
        body.pop(key, None)
    body |= present(reasoning_effort=request.effort)
    if request.max_tokens is not None:
        body[dialect.max_tokens_field or clients_name] = request.max_tokens
    if not request.stop:
        body.pop("stop", None)
    elif not request.native:
        body["stop"] = request.stop


def _write_search(body: Json, search: WebSearch | None) -> None:
    body.pop("web_search_options", None)
    if search:
        place = search.location and {"type": "approximate", "approximate": search.location}
        ours = present(user_location=place, search_context_size=search.context_size)
        body["web_search_options"] = search.original or ours


def _write_tools(body: Json, request: Request) -> None:
    tools = [_tool(tool) for tool in request.tools if not isinstance(tool, WebSearch)]
    choice = request.choice
    if not tools or (choice and choice.tool == WEB_SEARCH):  # with no other tool, searching is all that it can do
        if body.get("tools"):
            for key in ("tools", "tool_choice", "parallel_tool_calls"):
                body.pop(key, None)
        return
    body["tools"] = tools
    if choice and not choice.original:
        body["tool_choice"] = _choice(choice)
    if request.parallel is False:
        body["parallel_tool_calls"] = False


def _choice(choice: Choice) -> Json | str:
    if choice.tool is None:
        return choice.mode
    return {"type": choice.tool.kind, choice.tool.kind: {"name": choice.tool.name}}


def _tool(tool: Tool | HostedTool) -> Json:
    if isinstance(tool, HostedTool):
        return tool.original
    name, kind = tool.name.name, tool.name.kind
    if tool.original:
        own = tool.original[kind] | present(name=name, parameters=tool.schema)
        if own.get("strict") and not tool.strict:
            own["strict"] = False
        return tool.original | {kind: own}
    spec = present(name=name, description=tool.description, strict=tool.strict or None, parameters=tool.schema)
    return {"type": "function", "function": spec}
