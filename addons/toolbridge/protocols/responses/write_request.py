from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from toolbridge.model.json import Json, maybe, need, present
from toolbridge.model.parts import (
    MARK,
    Call,
    Compaction,
    Declaration,
    Media,
    Opaque,
    Part,
    Reasoning,
    Result,
    Search,
    Text,
)
from toolbridge.model.profile import Profile, Target
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import WEB_SEARCH, Tool, WebSearch
from toolbridge.protocols import openai
from toolbridge.protocols.responses import calls, search
from toolbridge.protocols.turns import flagged, move_assistant_media, only_text, split_system, text_of


def write_request(request: Request, target: Target) -> Json:
    body, profile = request.raw or {"store": False}, target.profile
    # JSON mode wants the word "JSON" in `input`, and does not look in `instructions`.
    in_place = request.native or (request.format is not None and request.format.schema is None)
    system, turns = ([], request.turns) if in_place else split_system(request.turns)
    items = [item for turn in move_assistant_media(turns) for item in _items(turn, profile, request.native)]
    body["model"] = target.model
    if not request.native:
        body |= present(instructions=text_of(part for turn in system for part in turn.parts) or None)
        body["input"] = _without_lone_reasoning(items)
    elif items and (len(items) > 1 or profile.always_stream or not isinstance(body.get("input"), str)):
        body["input"] = [_without_stale_id(item) for item in items]
    if request.stream:
        body["stream"] = True
    _write_tools(body, request, profile)
    _write_output(body, request, profile)
    return body


def _items(turn: Turn, profile: Profile, native: bool) -> Iterable[Json]:
    if turn.raw and (turn.raw.get("type") != "agent_message" or "agent_message" in profile.tool_kinds):
        renamed = turn.raw.get("role") == "system" and profile.system_role
        return [turn.raw | {"role": renamed} if renamed else turn.raw]
    if len(turn.parts) == 1 and type(turn.parts[0]) not in (Text, Media):
        return _item(turn.parts[0], profile)
    return _split(turn, profile, native)


def _split(turn: Turn, profile: Profile, native: bool) -> Iterator[Json]:
    """Each run of content is a message, and every other part is an item of its own."""
    runs = [list(run) for _, run in groupby(turn.parts, key=_is_content)]
    for run in runs:
        if not _is_content(run[0]):
            yield from (item for part in run for item in _item(part, profile))
        elif turn.role != "assistant":
            role = (profile.system_role or "developer") if turn.role == "system" else "user"
            if content := _content(run):
                yield {"type": "message", "role": role, "content": content}
        elif text := text_of(run, ""):
            # Other protocols have no place to keep the phase, but it follows from what comes next.
            phase = ("final_answer" if run is runs[-1] else "commentary") if profile.phase else None
            if native:
                phase = next((part.phase for part in run if isinstance(part, Text)), None)
            content = [{"type": "output_text", "text": text, "annotations": []}]
            yield present(type="message", role="assistant", content=content, phase=phase)


def _is_content(part: Part) -> bool:
    return isinstance(part, (Text, Media, Opaque))


def _content(parts: list[Part]) -> list[Json]:
    content = []
    for part in parts:
        match part:
            case Text(raw=dict(raw)) | Opaque(raw=raw):
                content.append(raw)
            case Text() if part.text:
                content.append({"type": "input_text", "text": part.text})
            case Media(kind="image"):
                content.append({"type": "input_image", "image_url": part.url, "detail": part.detail or "auto"})
            case Media():
                content.append({"type": "input_file", **openai.write_file(part)})
    return content


def _item(part: Part, profile: Profile) -> list[Json]:
    if type(part) is Call:
        return [_call(part, profile)]
    if type(part) is Result:
        return [_result(part, profile)]
    match part:
        case Declaration():
            return [{**(part.raw or {}), "tools": _tools(part.tools, profile)}]
        case Search(raw=None):
            return [search.write_item(part) | present(id=part.id if part.id.startswith("ws_") else None)]
        case Search(raw=list(items)):
            return items
        case Reasoning(raw=dict(raw)) | Compaction(raw=dict(raw)) | Opaque(raw=raw):
            return [raw]
    return []


def _call(call: Call, profile: Profile) -> Json:
    written = calls.write_call(call, call.arguments)
    raw = call.raw
    if not raw or raw["type"] != written["type"]:
        return written
    if raw.get("name") != written.get("name") or "namespace" not in profile.tool_kinds:
        raw.pop("namespace", None)
    return raw | present(call_id=call.id, name=written.get("name"))


def _result(result: Result, profile: Profile) -> Json:
    item: Json = {"type": calls.RESULT_TYPES[result.kind], "call_id": result.call_id}
    if result.raw and result.raw["type"] == item["type"]:
        loaded = [part.tools for part in result.content if isinstance(part, Declaration)]
        return result.raw | item | ({"tools": _tools(loaded[0], profile)} if loaded else {})
    content = flagged(result)
    item["output"] = _content(content) if (text := only_text(content)) is None else text
    return item


def _without_lone_reasoning(items: list[Json]) -> list[Json]:
    """Reasoning that led to no message or call is a 400."""
    kept: list[Json] = []
    after: Json = {"type": ""}
    for item in reversed(items):
        if need(item, "type", str) != "reasoning":  # it may be from an envelope, which no reader has looked into
            after = item
        elif after.get("role") != "assistant" and not after["type"].endswith("_call"):
            continue
        kept.append(item)
    return kept[::-1]


def _without_stale_id(item: Json) -> Json:
    """The upstream would look up an id that the bridge made, and rejects one with another type's prefix."""
    prefix, _, rest = str(item.get("id", "")).partition("_")
    kind = maybe(item, "type", str) or ""
    misfit = prefix in calls.ID_PREFIXES.values() and prefix != calls.ID_PREFIXES.get(kind, prefix)
    if misfit or rest.startswith(f"{MARK}_"):
        del item["id"]
    return item


def _tools(tools: Sequence[Tool | WebSearch | Opaque], profile: Profile) -> list[Json]:
    written: list[Json] = []
    members: dict[str, list[Json]] = {}  # a namespace is declared once, where its first tool stands
    for tool in tools:
        group = tool.group if isinstance(tool, Tool) else None
        if group and group.raw and group.name not in members:
            members[group.name] = []
            written.append(group.raw | {"children" if "children" in group.raw else "tools": members[group.name]})
        (members[group.name] if group and group.raw else written).append(_tool(tool, profile))
    return written


def _tool(tool: Tool | WebSearch | Opaque, profile: Profile) -> Json:
    if not isinstance(tool, Tool):
        return search.write_tool(tool, profile) if isinstance(tool, WebSearch) else tool.raw
    if (raw := tool.raw) is not None:
        if raw.get("defer_loading") and not tool.deferred:
            del raw["defer_loading"]
        name = tool.name.name if "name" in raw else None
        return raw | present(name=name, description=tool.description, parameters=tool.schema)
    declared = present(name=tool.name.name, description=tool.description)
    if tool.name.kind == "custom":
        grammar = tool.grammar and {"type": "grammar", "syntax": tool.grammar[0], "definition": tool.grammar[1]}
        return {"type": "custom", **declared, **present(format=grammar)}
    # Left out, `strict` means strict here, and the model then fills in every optional parameter.
    return {"type": "function", **declared, "parameters": tool.schema, "strict": tool.strict}


def _write_tools(body: Json, request: Request, profile: Profile) -> None:
    choice, tools = request.choice, request.tools
    if not tools and not request.declarations:
        if body.get("tools"):
            for key in ("tools", "tool_choice", "parallel_tool_calls", "max_tool_calls"):
                body.pop(key, None)
        return
    if choice and not choice.raw:
        if choice.tool == WEB_SEARCH:
            # Not every backend takes a choice that names a hosted tool, and all take this.
            tools, body["tool_choice"] = [tool for tool in tools if isinstance(tool, WebSearch)], "required"
        elif choice.tool:
            body["tool_choice"] = present(type=choice.tool.kind, name=choice.tool.name, namespace=choice.tool.namespace)
        else:
            body["tool_choice"] = choice.mode
    if tools or "tools" in body:
        body["tools"] = _tools(tools, profile)
    if not request.native:
        body["parallel_tool_calls"] = request.parallel is not False
    if hosted := request.search:
        body.pop("max_tool_calls", None)
        body |= present(max_tool_calls=hosted.max_uses if profile.limits_search else None)
        sources = "web_search_call.action.sources"
        if (not request.native or hosted.blocked_domains) and sources not in (body.get("include") or ()):
            body["include"] = [*(body.get("include") or ()), sources]


def _write_output(body: Json, request: Request, profile: Profile) -> None:
    reasoning = body.pop("reasoning", None) or {}
    reasoning.pop("effort", None)
    reasoning |= present(effort=request.effort)
    if not request.native and profile.efforts != []:
        reasoning |= present(summary="auto" if request.thinking == "shown" else None)
        body["include"] = ["reasoning.encrypted_content", *body.get("include", ())]
    body |= present(reasoning=reasoning or None, max_output_tokens=request.max_tokens)
    if request.native:
        return
    text = present(format=openai.write_format(request.format, nested=False), verbosity=request.verbosity)
    body |= present(text=text or None, prompt_cache_key=request.cache_key)
    body |= present(temperature=request.temperature, top_p=request.top_p)
