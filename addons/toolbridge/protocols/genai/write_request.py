"""Writes a request to Gemini: its tools and settings here, and its history in `write_history`."""

from collections.abc import Callable

from toolbridge.model.json import Json, present, without
from toolbridge.model.request import Request
from toolbridge.model.tools import HostedTool, Tool, WebSearch
from toolbridge.profile import Profile
from toolbridge.protocols.base.turns import is_as_read
from toolbridge.protocols.genai import fields
from toolbridge.protocols.genai.spelling import member
from toolbridge.protocols.genai.traits import GenaiDialect
from toolbridge.protocols.genai.write_history import without_signatures, write_contents, write_parts

_MODES = {"auto": "AUTO", "required": "ANY", "none": "NONE"}
_FORMAT_FIELDS = ("responseMimeType", "responseJsonSchema", "responseSchema")
_SETTINGS = "generationConfig"
_JSON = "application/json"


def write_request(request: Request, profile: Profile) -> Json:
    dialect = profile.dialect_as(GenaiDialect)
    body = dict(request.original or {})
    body.pop("model", None)  # the path names it
    turns = request.turns
    if not profile.server.replay_reasoning and "reasoning" in request.findings:
        turns = [without_signatures(turn) for turn in turns]
        request.notice("reasoning", "this upstream does not take it back")
    body["contents"] = write_contents(turns, dialect)
    if not is_as_read(request.instructions):
        parts = write_parts(request.instructions)
        _set(body, "systemInstruction", {"parts": parts} if parts else None)
    _set(body, "tools", _tools(request))
    _set(body, "toolConfig", _tool_config(member(body, "toolConfig"), request))
    _set(body, _SETTINGS, _settings(member(body, _SETTINGS), request, profile))
    return body


def edit_flat(body: Json, edit: Callable[[Json], Json]) -> Json:
    """Edit a body as if the fields of `generationConfig` stood beside the others, as in the other protocols."""
    top = without(body, _SETTINGS)
    nested = member(body, _SETTINGS)
    flat = edit(nested | top)
    edited = {key: value for key, value in flat.items() if key in top or key in fields.REQUEST.table}
    settings = {key: value for key, value in flat.items() if key not in edited}
    hidden = {key: value for key, value in nested.items() if key in edited}  # by a field of the same name at the top
    _set(edited, _SETTINGS, member(edited, _SETTINGS) | hidden | settings)
    return edited


def _set(holder: Json, key: str, value: object) -> None:
    """Set a field, or remove it if the value is empty. One that a peer gave empty stays as it is."""
    if value:
        holder[key] = value
    elif holder.get(key):
        del holder[key]


def _tools(request: Request) -> list[Json]:
    """One entry with all the functions, and one for each hosted tool. `toolConfig` cannot forbid a search."""
    may_search = request.choice is None or request.choice.mode != "none"
    functions = [_function(tool) for tool in request.tools if isinstance(tool, Tool)]
    entries: list[Json] = [{"functionDeclarations": functions}] if functions else []
    for tool in request.tools:
        if isinstance(tool, HostedTool) or (isinstance(tool, WebSearch) and may_search):
            entries.append(tool.original or {"googleSearch": {}})
    return entries


def _function(tool: Tool) -> Json:
    if tool.original:
        return tool.original | {"name": tool.name.name}
    return present(name=tool.name.name, description=tool.description, parametersJsonSchema=tool.schema)


def _tool_config(own: Json, request: Request) -> Json:
    """The client's own `toolConfig`, with the request's choice. With no functions that is left out, or it is a 400."""
    choice = request.choice
    if choice and choice.original:
        return own
    config = without(own, "functionCallingConfig")
    functions = [tool for tool in request.tools if isinstance(tool, Tool)]
    mode = _MODES[choice.mode if choice else "auto"]
    if mode == "AUTO" and any(tool.strict for tool in functions):
        mode = "VALIDATED"
    if functions and (choice or mode != "AUTO"):
        names = [choice.tool.name] if choice and choice.tool else None
        config["functionCallingConfig"] = present(mode=mode, allowedFunctionNames=names)
    return config


def _settings(own: Json, request: Request, profile: Profile) -> Json:
    config = own | present(maxOutputTokens=request.max_tokens, temperature=request.temperature, topP=request.top_p)
    _set(config, "stopSequences", request.stop)
    _set(config, "thinkingConfig", _thinking(member(own, "thinkingConfig"), request, profile))
    shape = request.format
    is_rewritten = shape is not None and shape.original is None
    is_withheld = shape is None and own.get("responseMimeType") == _JSON  # the model is told it instead
    if is_rewritten or is_withheld:
        for key in _FORMAT_FIELDS:
            config.pop(key, None)
    if shape and is_rewritten:
        schema = shape.schema and present(description=shape.description) | shape.schema
        config |= present(responseMimeType=_JSON, responseJsonSchema=schema)
    return config


def _thinking(own: Json, request: Request, profile: Profile) -> Json:
    """A level or a budget, and never both. A peer's own is kept, unless the model does not take its level."""
    budgets: Json = {**profile.dialect_as(GenaiDialect).thinking_budgets}  # type: ignore[dict-item]
    config = dict(own)
    if request.thinking == "shown" and not request.native and profile.limits.efforts != []:
        config["includeThoughts"] = True
    is_unchanged = str(own.get("thinkingLevel")).lower() == request.effort and not budgets
    if is_unchanged or "thinkingBudget" in own:
        return config
    config.pop("thinkingLevel", None)
    if request.effort in budgets:
        config["thinkingBudget"] = budgets[request.effort]
    elif request.effort:
        config["thinkingLevel"] = request.effort.upper()
    return config
