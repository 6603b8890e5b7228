from collections.abc import Iterable
from itertools import pairwise

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, as_object, maybe, need, present
from toolbridge.model.parts import Call, Media, Opaque, Part, Reasoning, Reference, Result, Search, Text
from toolbridge.model.profile import Profile, Target
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import Tool, WebSearch
from toolbridge.protocols.messages import search, thinking
from toolbridge.protocols.turns import alternate, move_assistant_media, split_system

_DEFAULT_MAX_TOKENS = 32000  # the field is required


def write_request(request: Request, target: Target) -> Json:
    body, profile = request.raw or {}, target.profile
    system, turns = ([], request.turns) if request.native else split_system(request.turns)
    messages = [_message(turn, profile) for turn in alternate(move_assistant_media(turns))]
    body["model"] = target.model
    body["messages"] = [message for message in messages if message["content"] or request.native]
    if system:
        body |= present(system=[block for turn in system for block in _blocks(turn.parts)] or None)
    if request.stream:
        body["stream"] = True
    _write_tools(body, request)
    _write_output(body, request, profile)
    if not request.native:
        _drop_unanswered_searches(body["messages"])
        if profile.cache_breakpoints:
            _add_breakpoints(body)
    return body


def _message(turn: Turn, profile: Profile) -> Json:
    role = turn.role
    if role == "system" and (profile.system_role or ("system" if turn.raw else "user")) == "user":
        return {"role": "user", "content": _blocks(turn.parts)}
    if turn.raw and isinstance(turn.raw.get("content"), str) and len(turn.parts) == 1:
        return turn.raw
    return (turn.raw or {}) | {"role": role, "content": _blocks(turn.parts)}


def _blocks(parts: list[Part]) -> list[Json]:
    blocks: list[Json] = []
    for part in parts:
        match part:
            case Text(raw=None):
                if part.text and not part.text.isspace():  # a blank block is a 400
                    blocks.append({"type": "text", "text": part.text})
            case Text(raw=dict(raw)):
                blocks += _without_foreign_citations(raw)
            case Call():
                block = part.raw or {"type": "tool_use", "input": _input(part)}
                blocks.append(block | {"id": part.id, "name": part.tool.name})
            case Result():
                block = part.raw or present(type="tool_result", is_error=part.error or None)
                if not isinstance(block.get("content"), str) and (content := _blocks(part.content)):
                    block["content"] = content
                blocks.append(block | {"tool_use_id": part.call_id})
            case Media():
                blocks.append(_media(part))
            case Reference():
                blocks.append({**(part.raw or {}), "tool_name": part.tool.name})
            case Search(raw=list(pair)):
                blocks += map(_replayed, pair)
            case Reasoning(raw=dict(raw)):
                blocks.append(_replayed(raw))
            case Opaque():
                for reference in part.references:
                    (reference.raw or {})["tool_name"] = reference.tool.name
                blocks.append(part.raw)
    return blocks


def _replayed(block: Json) -> Json:
    """Check the fields that this writer reads. The block may be from an envelope, which no reader has looked into."""
    maybe(block, "id", str)
    maybe(block, "tool_use_id", str)
    if need(block, "type", str) == "web_search_tool_result":
        need(block, "tool_use_id", str)
    elif search.is_use(block):
        need(block, "id", str)
    return block


def _without_foreign_citations(block: Json) -> list[Json]:
    """Anthropic rejects a search citation whose index it did not make."""
    cited = block.get("citations") or []
    own = [c for c in cited if c.get("type") != "web_search_result_location" or c.get("encrypted_index")]
    if len(own) == len(cited):
        return [block]
    return [present(**block | {"citations": own or None})] if block["text"] else []


def _input(call: Call) -> Json:
    parsed = as_object(call.arguments.strip() or "{}")
    return {"arguments": call.arguments} if parsed is None else parsed


def _media(media: Media) -> Json:
    source = {"type": "url", "url": media.url}
    if media.url.startswith("data:"):
        header, _, data = media.url.partition(",")
        source = {"type": "base64", "media_type": header[5:].partition(";")[0], "data": data}
    if media.kind == "image":
        return {"type": "image", "source": source}
    if source.get("media_type", "application/pdf") != "application/pdf":
        problem = f"a file of type `{source['media_type']}` cannot go to Messages. Send its text."
        raise Failure(Code.unsupported_content, problem)
    return present(type="document", source=source, title=media.name)


def _write_tools(body: Json, request: Request) -> None:
    if not request.tools:
        if body.get("tools"):
            del body["tools"]
            body.pop("tool_choice", None)
        return
    body["tools"] = [_tool(tool) for tool in request.tools]
    choice = request.choice
    if choice and choice.raw:
        return
    written: Json = {"type": "auto"}
    if choice and choice.tool:
        written = {"type": "tool", "name": choice.tool.name}
    elif choice:
        written = {"type": "any" if choice.mode == "required" else choice.mode}
    if request.parallel is False and written["type"] != "none":
        written["disable_parallel_tool_use"] = True
    if choice or request.parallel is False:
        body["tool_choice"] = written


def _tool(tool: Tool | WebSearch | Opaque) -> Json:
    match tool:
        case Tool():
            raw = tool.raw or present(description=tool.description, strict=tool.strict or None)
            return raw | present(name=tool.name.name, input_schema=tool.schema)
        case WebSearch():
            return search.write_tool(tool)
        case Opaque():
            return tool.raw


def _write_output(body: Json, request: Request, profile: Profile) -> None:
    config = body.pop("output_config", None) or {}
    config.pop("effort", None)
    config |= present(effort=request.effort)
    if request.format:
        if request.format.schema is None:
            raise Failure(Code.unsupported_field, "Messages has no `json_object` format. Give a `json_schema`.")
        schema = present(description=request.format.description) | request.format.schema
        config["format"] = {"type": "json_schema", "schema": schema}
    clamped = request.max_tokens not in (None, body.get("max_tokens"))
    body |= present(output_config=config or None, max_tokens=request.max_tokens)

    if request.native:
        thinking.refit(body, request, profile, clamped)
        return

    body.setdefault("max_tokens", min(profile.max_output_tokens or _DEFAULT_MAX_TOKENS, _DEFAULT_MAX_TOKENS))
    body |= present(stop_sequences=request.stop or None, thinking=thinking.write(body, request, profile))
    for name, value in (("temperature", request.temperature), ("top_p", request.top_p)):
        if value is not None and ("thinking" in body or value > 1):
            request.notice(name, "Messages takes 0 to 1 and none while thinking")
        if value is not None and "thinking" not in body:
            body[name] = min(value, 1)


def _drop_unanswered_searches(messages: list[Json]) -> None:
    """Anthropic may answer a search one reply late, but only if nothing except tool results comes between."""
    blocks = [block for message in messages for block in message["content"]]
    uses = {block["id"] for block in blocks if search.is_use(block)}
    results = {block["tool_use_id"] for block in blocks if block["type"] == "web_search_tool_result"}
    for message in reversed(messages):
        if message["role"] == "assistant":
            results |= {block["id"] for block in message["content"] if search.is_use(block)}
        if message["role"] == "assistant" or any(block["type"] != "tool_result" for block in message["content"]):
            break
    if unpaired := uses ^ results:
        for message in messages:
            message["content"] = [b for b in message["content"] if b.get("id", b.get("tool_use_id")) not in unpaired]
        messages[:] = [message for message in messages if message["content"]]


def _add_breakpoints(body: Json) -> None:
    """Three of the four allowed: the fixed prefix, this request's end, and the previous request's end."""
    messages = body["messages"]
    pairs: Iterable[tuple[Json, Json]] = pairwise([*messages, {"role": "assistant"}])
    asked = [
        message["content"] for message, after in pairs if (message["role"], after["role"]) == ("user", "assistant")
    ]
    for blocks in (body.get("system") or body.get("tools"), *asked[-2:]):
        if blocks:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
