"""Reads a Messages request: its tools and settings here, and its history in `read_history`."""

from toolbridge.model.json import Json, digest, maybe, need, number, objects, strings
from toolbridge.model.request import Finding, Format, Request, Updates
from toolbridge.model.tools import WEB_SEARCH, Choice, ToolName
from toolbridge.protocols.messages import fields
from toolbridge.protocols.messages.errors import NO_THREADS
from toolbridge.protocols.messages.read_history import HistoryReader
from toolbridge.protocols.messages.read_tools import read_tool
from toolbridge.protocols.messages.traits import TRAITS


def read_request(body: Json) -> Request:
    request = Request(TRAITS, need(body, "model", str), bool(maybe(body, "stream", bool)))
    request.original = fields.REQUEST.review(body, request)
    request.tools = [read_tool(tool, request) for tool in objects(body, "tools")]

    history = HistoryReader(body, request)
    request.instructions = history.instructions()
    request.turns = history.turns()

    request.max_tokens = maybe(body, "max_tokens", int)
    request.temperature = number(body, "temperature")
    request.top_p = number(body, "top_p")
    request.stop = strings(body, "stop_sequences")
    if body.get("mcp_servers"):
        request.needs_relay.append("mcp_servers")
    if "thread" in request.findings:  # a server that ignored it would get only the newest messages from now on
        request.findings["thread"] = request.findings["thread"]._replace(needs="thread", kind=NO_THREADS)
    _read_choice(body, request)
    _read_output(body, request)
    _read_later_effort(body, request)
    _read_thinking(body, request)
    _read_metadata(body, request)
    return request


def _read_choice(body: Json, request: Request) -> None:
    given = maybe(body, "tool_choice", dict)
    if not given:
        return
    request.choice = choice = Choice(original=fields.CHOICE.review(given, request))
    request.parallel = not maybe(given, "disable_parallel_tool_use", bool)
    match given.get("type"):
        case "auto":
            pass
        case "none":
            choice.mode = "none"
        case "any":
            choice.mode = "required"
        case "tool":
            choice.mode, choice.tool = "required", _chosen(need(given, "name", str), body)
        case _:
            request.findings["tool_choice"] = Finding("malformed", "`tool_choice.type` must be auto, any, tool or none")


def _chosen(name: str, body: Json) -> ToolName:
    """The tool that `tool_choice` names. Web search is known by its type, whatever name the client gave it."""
    for tool in objects(body, "tools"):
        if str(tool.get("type")).startswith("web_search") and tool.get("name", "web_search") == name:
            return WEB_SEARCH
    return ToolName(name)


def _read_output(body: Json, request: Request) -> None:
    config = fields.OUTPUT_CONFIG.review(maybe(body, "output_config", dict) or {}, request)
    request.effort = maybe(config, "effort", str)
    shape = maybe(config, "format", dict) or maybe(body, "output_format", dict)
    if shape:
        request.format = Format(need(shape, "schema", dict), original=fields.FORMAT.review(shape, request))


def _read_later_effort(body: Json, request: Request) -> None:
    """Read the last effort that a system message sets. Claude Code changes its effort so, to keep its cached prefix."""
    for message in reversed(objects(body, "messages")):
        effort = maybe(maybe(message, "output_config", dict) or {}, "effort", str)
        if effort:
            request.updates = Updates("message_effort", effort)
            return


def _read_thinking(body: Json, request: Request) -> None:
    thinking = maybe(body, "thinking", dict)
    if not thinking:
        return
    fields.THINKING.review(thinking, request)
    request.thinking_budget = maybe(thinking, "budget_tokens", int)
    if maybe(thinking, "type", str) in ("disabled", "between_tools"):  # the latter allows only remarks between calls
        request.thinking = "off"
    elif maybe(thinking, "display", str) == "omitted":
        request.thinking = "hidden"
    else:
        request.thinking = "shown"


def _read_metadata(body: Json, request: Request) -> None:
    metadata = fields.METADATA.review(maybe(body, "metadata", dict) or {}, request)
    if user := maybe(metadata, "user_id", str):
        request.cache_key = digest(user)
