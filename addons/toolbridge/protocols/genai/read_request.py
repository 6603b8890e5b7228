"""Reads a request to Gemini: its tools and settings here, and its history in `read_history`."""

from toolbridge.model.json import Json, Malformed, maybe, need, number, strings
from toolbridge.model.request import Finding, Format, Request
from toolbridge.model.tools import WEB_SEARCH, AnyTool, Choice, HostedTool, Tool, ToolName, WebFetch, WebSearch
from toolbridge.protocols.genai import fields
from toolbridge.protocols.genai.read_history import HistoryReader
from toolbridge.protocols.genai.schemas import read_schema
from toolbridge.protocols.genai.spelling import camel, member, members
from toolbridge.protocols.genai.traits import TRAITS

_SEARCHES = ("googleSearch", "googleSearchRetrieval")
_ANSWER_COUNT = fields.GENERATION.name("candidateCount")
_SEARCH_HINTS = ("dynamicRetrievalConfig",)


def read_request(given: Json, model: str, stream: bool) -> Request:
    body = camel(given)
    body = member(body, "generateContentRequest") or body  # as a request to count tokens may wrap it
    if body.get("contents") is None:
        raise Malformed("`contents` must be a list")
    request = Request(TRAITS, model, stream)
    request.original = fields.REQUEST.review(body, request)
    request.tools = [tool for entry in members(body, "tools") for tool in _read_tools(entry, request)]

    history = HistoryReader(request)
    request.instructions = history.parts(member(body, "systemInstruction"))
    request.turns = history.turns(members(body, "contents"))

    config = fields.GENERATION.review(member(body, "generationConfig"), request)
    request.max_tokens = maybe(config, "maxOutputTokens", int)
    request.temperature = number(config, "temperature")
    request.top_p = number(config, "topP")
    request.stop = strings(config, "stopSequences")
    request.needs_relay = [name for name, finding in request.findings.items() if _shapes_output(name, finding)]
    if _ANSWER_COUNT in request.needs_relay:
        request.several_answers = _ANSWER_COUNT
    _read_format(config, request)
    _read_thinking(member(config, "thinkingConfig"), request)
    _read_choice(member(body, "toolConfig"), request)
    request.is_partial = bool(body.get("cachedContent"))
    return request


def _shapes_output(name: str, finding: Finding) -> bool:
    """Whether a field asks for output that only Gemini's own reply can hold, such as images or several answers."""
    return finding.outcome == "refused" and name.startswith(fields.GENERATION.path)


def _read_tools(entry: Json, request: Request) -> list[AnyTool]:
    """One entry of `tools`, which may hold several kinds."""
    tools: list[AnyTool] = []
    for kind, value in entry.items():
        if value is None:
            continue
        if kind == "functionDeclarations":
            tools += [_read_function(declared, request) for declared in members(entry, kind)]
        elif kind in _SEARCHES:
            tools.append(_read_search(member(entry, kind), {kind: value}))
        elif kind == "urlContext":  # it has no field today, so any may be a restriction
            tools.append(WebFetch(kind, {kind: value}, untranslatable=list(member(entry, kind))))
        else:
            tools.append(HostedTool(kind, {kind: value}))
    return tools


def _read_function(declared: Json, request: Request) -> Tool:
    fields.FUNCTION.review(declared, request)
    schema = read_schema(declared, "parametersJsonSchema", "parameters")
    return Tool(ToolName(need(declared, "name", str)), maybe(declared, "description", str), schema, original=declared)


def _read_search(options: Json, original: Json) -> WebSearch:
    """Read a search tool.

    Any option that the bridge does not know may be a restriction. `excludeDomains` exists only on Vertex.
    """
    known = ["excludeDomains", *_SEARCH_HINTS]
    if list(member(options, "searchTypes")) in ([], ["webSearch"]):
        known.append("searchTypes")
    unknown = [key for key, value in options.items() if key not in known and value is not None]
    return WebSearch(blocked_domains=strings(options, "excludeDomains"), untranslatable=unknown, original=original)


def _read_format(config: Json, request: Request) -> None:
    media_type = maybe(config, "responseMimeType", str)
    schema = read_schema(config, "responseJsonSchema", "responseSchema")
    if media_type not in (None, "", "text/plain", "application/json"):
        advice = "Ask for `application/json`, with a schema."
        request.findings[fields.GENERATION.name("responseMimeType")] = Finding("refused", advice)
    elif schema is not None:
        request.format = Format(schema, original=config)
    elif media_type == "application/json":  # unlike other protocols' JSON mode, it also allows a list
        request.format = Format({"type": ["object", "array"]}, strict=False, original=config)


def _read_thinking(thinking: Json, request: Request) -> None:
    if not thinking:
        return
    fields.THINKING.review(thinking, request)
    level = (maybe(thinking, "thinkingLevel", str) or "").lower()
    budget = maybe(thinking, "thinkingBudget", int)
    if level and not level.endswith("unspecified"):
        request.effort = level
    if budget and budget > 0:  # -1 leaves it to the model
        request.thinking_budget = budget
    if budget == 0:
        request.thinking = "off"
    elif maybe(thinking, "includeThoughts", bool):
        request.thinking = "shown"
    elif budget or request.effort:
        request.thinking = "hidden"


def _read_choice(tool_config: Json, request: Request) -> None:
    """Read `functionCallingConfig`. It is about functions alone, so it leaves a search allowed."""
    fields.TOOL_CONFIG.review(tool_config, request)
    given = fields.CALLING.review(member(tool_config, "functionCallingConfig"), request)
    mode = (maybe(given, "mode", str) or "AUTO").upper()
    allowed = [ToolName(name) for name in strings(given, "allowedFunctionNames")]
    searches = [WEB_SEARCH] if request.search else []
    if not given:
        return
    request.choice = choice = Choice(original=given)
    if mode == "NONE" and searches:
        choice.allowed = searches
    elif mode == "NONE":
        choice.mode = "none"
    elif mode == "ANY":
        choice.mode = "required"
        if len(allowed) == 1:
            choice.tool = allowed[0]
        elif allowed or searches:
            choice.allowed = allowed or [tool.name for tool in request.client_tools()]
    elif mode not in ("AUTO", "VALIDATED", "MODE_UNSPECIFIED"):
        problem = "`functionCallingConfig.mode` must be AUTO, ANY, NONE or VALIDATED"
        request.findings["toolConfig"] = Finding("malformed", problem)
    elif allowed:
        choice.allowed = allowed + searches
    if mode == "VALIDATED":
        for tool in request.client_tools():
            tool.strict = True
