from collections import Counter

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, maybe, need, objects, present
from toolbridge.model.parts import Call, Media, Opaque, Part, Reasoning, Result, Text
from toolbridge.model.profile import Profile, Target
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import WEB_SEARCH, Tool, WebSearch
from toolbridge.protocols import openai
from toolbridge.protocols.chat.deltas import REASONING_FIELDS, add_details, signature_key
from toolbridge.protocols.turns import alternate, flagged, move_assistant_media, only_text, split_system, text_of


def write_request(request: Request, target: Target) -> Json:
    body, profile = request.raw or {}, target.profile
    body |= {"model": target.model, "messages": _messages(request, profile)}
    if request.stream and not (request.native and body.get("stream")):
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    _write_tools(body, request)

    own = [key for key in ("max_completion_tokens", "max_tokens") if body.pop(key, None)]
    limit = profile.max_tokens_field or (own[0] if own else "max_tokens")
    body.pop("reasoning_effort", None)
    body |= present(reasoning_effort=request.effort, **{limit: request.max_tokens})
    if not request.stop:
        body.pop("stop", None)
    if not request.native:
        body |= present(stop=request.stop or None, response_format=openai.write_format(request.format, nested=True))
        body |= present(temperature=request.temperature, top_p=request.top_p)
    return body


def _messages(request: Request, profile: Profile) -> list[Json]:
    system, turns = split_system(request.turns)
    if request.native:
        messages = [turn.raw | ({"role": "system"} if profile.system_role else {}) for turn in system if turn.raw]
    else:
        prompt = text_of(part for turn in system for part in turn.parts)
        messages = [{"role": "system", "content": prompt}] if prompt else []
    between = profile.after_results
    for turn in alternate(move_assistant_media(turns)):
        for message in [_assistant(turn, profile)] if turn.role == "assistant" else _prompting(turn, profile):
            if between and message["role"] == "user" and messages and messages[-1]["role"] == "tool":
                messages.append({"role": "assistant", "content": between})
            if message.get("content") or message.get("tool_calls") or message["role"] == "tool" or request.native:
                messages.append(message)
    return messages


def _prompting(turn: Turn, profile: Profile) -> list[Json]:
    """A tool message holds only text, so its images and files follow in one user message after the whole batch."""
    messages: list[Json] = []
    content: list[Part] = []
    for part in turn.parts:
        if not isinstance(part, Result):
            content.append(part)
        elif part.raw:
            messages.append(part.raw | {"tool_call_id": part.call_id})
        else:
            said = flagged(part)
            if (text := only_text(said)) is None:
                if media := [piece for piece in said if isinstance(piece, Media)]:
                    said = [*said, Text("[The next user message holds the images or files of this result.]")]
                    content += [Text(f"From the result of call {part.call_id}:"), *media]
                text = text_of(said)
            messages.append({"role": "tool", "tool_call_id": part.call_id, "content": text})

    # Many chat templates reject a system message that is not the first.
    role = profile.system_role if turn.role == "system" else None
    if turn.raw:
        messages.append(turn.raw | present(role=role))
    elif content:
        messages.append({"role": role or "user", "content": _content(content)})
    return messages


def _content(parts: list[Part]) -> str | list[Json]:
    if not any(isinstance(part, Media) for part in parts):
        return text_of(parts)
    content: list[Json] = []
    for part in parts:
        match part:
            case Text() if part.text:
                content.append({"type": "text", "text": part.text})
            case Media(kind="image"):
                detail = part.detail if part.detail in ("low", "high") else None
                content.append({"type": "image_url", "image_url": present(url=part.url, detail=detail)})
            case Media() if part.url.startswith("data:"):
                content.append({"type": "file", "file": openai.write_file(part)})
            case Media():
                raise Failure(Code.unsupported_content, "Chat takes no document by URL. Send the file's data.")
    return content


def _assistant(turn: Turn, profile: Profile) -> Json:
    text = text_of(turn.parts, "")
    message: Json = {"role": "assistant", "content": text or None}
    if turn.raw:
        message = {key: value for key, value in turn.raw.items() if key not in REASONING_FIELDS}
        if text:  # a search, replayed as text
            own = message.get("content") or ""
            message["content"] = text + own if isinstance(own, str) else [{"type": "text", "text": text}, *own]
    calls = [_call(part) for part in turn.parts if type(part) is Call]
    for part in turn.parts:
        if type(part) is Reasoning and part.raw:
            _add_reasoning(message, calls, part.raw, profile)
    if calls:
        calls[0] = profile.first_call_defaults | calls[0]
        message["tool_calls"] = calls
    for key, value in profile.assistant_defaults.items():
        message[key] = message.get(key) or value
    return message


def _add_reasoning(message: Json, calls: list[Json], reasoning: Json, profile: Profile) -> None:
    """Give each vendor its own fields back, and no others, which some reject.

    `reasoning` may be from an envelope, which no reader has looked into, so its fields are checked here.
    """
    for key, value in reasoning.items():
        if key == "tool_calls" and "extra_content" in profile.reasoning_fields:
            _add_signatures(calls, need(reasoning, key, dict))
        elif key in ("thinking", "reasoning_content") and "thinking" in profile.reasoning_fields and value:
            own = message.get("content") or []
            thinking = {"type": "thinking", "thinking": [{"type": "text", "text": need(reasoning, key, str)}]}
            message["content"] = [thinking, *([{"type": "text", "text": own}] if isinstance(own, str) else own)]
        elif key not in profile.reasoning_fields:
            continue
        elif key == "reasoning_details" and message.get(key):
            add_details(need(message, key, list), objects(reasoning, key))
        elif key == "reasoning_details":
            message[key] = None if value is None else objects(reasoning, key)
        elif isinstance(value, str):
            message[key] = (maybe(message, key, str) or "") + value
        else:
            message[key] = value


def _add_signatures(calls: list[Json], signatures: Json) -> None:
    """Put each of Gemini's signatures back on the call that it came with."""
    seen: Counter[str] = Counter()
    for call in calls:
        name = maybe(maybe(call, "function", dict) or {}, "name", str) or ""
        call |= present(extra_content=signatures.get(signature_key(name, seen[name])))
        seen[name] += 1


def _call(call: Call) -> Json:
    name, _, kind = call.tool
    if call.raw:
        return call.raw | {"id": call.id, kind: call.raw[kind] | {"name": name}}
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": call.arguments or "{}"}}


def _write_tools(body: Json, request: Request) -> None:
    body.pop("web_search_options", None)
    if hosted := request.search:
        place = hosted.location and {"type": "approximate", "approximate": hosted.location}
        body["web_search_options"] = hosted.raw or present(user_location=place, search_context_size=hosted.context_size)
    tools = [_tool(tool) for tool in request.tools if not isinstance(tool, WebSearch)]
    choice = request.choice
    if not tools or (choice and choice.tool == WEB_SEARCH):  # with no other tool, searching is all that it can do
        if body.get("tools"):
            for key in ("tools", "tool_choice", "parallel_tool_calls"):
                body.pop(key, None)
        return
    body["tools"] = tools
    if choice and not choice.raw:
        named = choice.tool and {"type": choice.tool.kind, choice.tool.kind: {"name": choice.tool.name}}
        body["tool_choice"] = named or choice.mode
    if request.parallel is False:
        body["parallel_tool_calls"] = False


def _tool(tool: Tool | Opaque) -> Json:
    if isinstance(tool, Opaque):
        return tool.raw
    name, _, kind = tool.name
    if raw := tool.raw:
        return raw | {kind: {"name": name} | raw[kind] | present(name=name, parameters=tool.schema)}
    spec = present(name=name, description=tool.description, strict=tool.strict or None, parameters=tool.schema)
    return {"type": "function", "function": spec}
