"""Writes a history as Chat messages."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from toolbridge.model.json import Json, maybe, need, objects, present, without
from toolbridge.model.parts import Call, Media, Opaque, Part, Reasoning, Result, Text
from toolbridge.model.request import Request, Turn
from toolbridge.profile import Profile
from toolbridge.protocols.base.turns import (
    content_with_error,
    inherited_breakpoint,
    is_as_read,
    media_after_result,
    only_text,
    text_of,
)
from toolbridge.protocols.chat.deltas import REASONING_FIELDS, Details, signature_key
from toolbridge.protocols.chat.read_history import is_unknown_call
from toolbridge.protocols.chat.traits import ChatDialect
from toolbridge.protocols.openai_shared.request import write_file

_MEDIA_FOLLOWS = "[The next user message holds the images or files of this result.]"


def write_messages(request: Request, profile: Profile) -> list[Json]:
    dialect = profile.dialect_as(ChatDialect)
    messages, turns = _system_prompt(request, profile)
    for turn in turns:
        written = [_assistant(turn, dialect)] if turn.role == "assistant" else _prompting(turn, profile)
        for message in written:
            follows_result = bool(messages) and messages[-1]["role"] == "tool"
            if dialect.after_results and follows_result and message["role"] == "user":
                messages.append({"role": "assistant", "content": dialect.after_results})
            messages.append(message)
    return messages


def _system_prompt(request: Request, profile: Profile) -> tuple[list[Json], list[Turn]]:
    """The leading system messages, and the turns after them."""
    prompt, turns = request.instructions, request.turns
    if request.native:
        leading = list(takewhile(_is_system_text, turns[:-1]))
        turns = turns[len(leading) :]
        if not prompt:
            role = "system" if profile.server.system_role else None
            return [_own_message(turn) | present(role=role) for turn in leading], turns
        # A rule has added an instruction, and many chat templates take only one system message.
        prompt = [*(part for turn in leading for part in turn.parts), *prompt]
    text = text_of(prompt)
    return ([{"role": "system", "content": text}] if text else []), turns


def _is_system_text(turn: Turn) -> bool:
    return turn.role == "system" and not any(isinstance(part, Media) for part in turn.parts)


def _own_message(turn: Turn) -> Json:
    """The client's own user or system message, with its content as the rules have left it."""
    content = [part for part in turn.parts if not isinstance(part, Result)]
    if turn.original and is_as_read(content):
        return turn.original
    return (turn.original or {"role": turn.role}) | {"content": _content(content)}


def _prompting(turn: Turn, profile: Profile) -> list[Json]:
    """A user or system turn: a tool message for each result, and then one message with all else.

    A tool message holds only text, so the images and files of results go in that last message.
    """
    messages: list[Json] = []
    content: list[Part] = []
    for part in turn.parts:
        if not isinstance(part, Result):
            content.append(part)
        elif part.original and is_as_read(part.content):
            messages.append(_own_result(part, part.original))
        else:
            text, media = _split_result(part)
            messages.append({"role": "tool", "tool_call_id": part.call_id, "content": text})
            content += media

    # Many chat templates reject a system message that is not the first.
    role = profile.server.system_role if turn.role == "system" else None
    if turn.original:
        messages.append(_own_message(Turn(turn.role, content, turn.original)) | present(role=role))
    elif any(not isinstance(part, Text) or part.text.strip() for part in content):
        messages.append({"role": role or "user", "content": _content(content)})
    return messages


def _own_result(result: Result, original: Json) -> Json:
    """The client's own tool message, with the call's id and name as the upstream knows them."""
    name = result.tool.name if result.tool and original.get("name") else None
    return original | present(tool_call_id=result.call_id, name=name)


def _split_result(result: Result) -> tuple[str, list[Part]]:
    """A result's text, and the parts that show its images and files in a user message."""
    said = content_with_error(result)
    text = only_text(said)
    if text is not None:
        return text, []
    media = [part for part in said if isinstance(part, Media)]
    if not media:
        return text_of(said), []
    return text_of([*said, Text(_MEDIA_FOLLOWS)]), media_after_result(result, media)


def _content(parts: Sequence[Part], separator: str = "\n\n") -> str | list[Json]:
    """One string, unless something among `parts` needs a list."""
    if not any(map(_needs_list, parts)):
        return text_of(parts, separator)
    content: list[Json] = []
    for part in parts:
        match part:
            case Text(original=dict(original)) | Media(original=dict(original)) | Opaque(original=original):
                content += [original] if original else []  # one with none stands for a field of the message
            case Text() if part.text:
                content.append({"type": "text", "text": part.text} | inherited_breakpoint(part))
            case Media():
                content.append(_media(part) | inherited_breakpoint(part))
    return content


def _needs_list(part: Part) -> bool:
    if isinstance(part, Media) or isinstance(part.original, dict):
        return True
    return isinstance(part, Text) and part.replaced is not None and bool(inherited_breakpoint(part))


def _media(media: Media) -> Json:
    if media.kind == "image":
        detail = media.detail if media.detail in ("low", "high") else None
        return {"type": "image_url", "image_url": present(url=media.url, detail=detail)}
    return {"type": "file", "file": write_file(media)}


def _assistant(turn: Turn, dialect: ChatDialect) -> Json:
    content = [part for part in turn.parts if isinstance(part, (Text, Media, Opaque))]
    message: Json = {"role": "assistant"}
    if turn.original:
        message = without(turn.original, *REASONING_FIELDS)
    if not (turn.original and is_as_read(content)):
        message["content"] = _content(content, separator="") or None

    calls = [_call(part) for part in turn.parts if isinstance(part, Call)]
    for part in turn.parts:
        if isinstance(part, Reasoning) and part.original:
            _add_reasoning(message, calls, part.original, dialect.reasoning_fields)
    if calls:
        calls[0] = dialect.first_call_defaults | calls[0]
        message["tool_calls"] = calls + [call for call in objects(message, "tool_calls") if is_unknown_call(call)]
    for key, value in dialect.assistant_defaults.items():
        message[key] = message.get(key) or value
    return message


def _call(call: Call) -> Json:
    name, kind = call.tool.name, call.tool.kind
    if call.original:
        changed = present(name=name, arguments=call.arguments if call.is_mended else None)
        return call.original | {"id": call.id, kind: call.original[kind] | changed}
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": call.arguments or "{}"}}


def _add_reasoning(message: Json, calls: list[Json], reasoning: Json, wanted: list[str]) -> None:
    """Give each vendor the reasoning fields that it wants back, and no others, which some reject.

    `reasoning` may be from an envelope, which no reader has looked into, so its fields are checked here.
    """
    for key, value in reasoning.items():
        if key == "tool_calls" and "extra_content" in wanted:
            _add_signatures(calls, need(reasoning, key, dict))
        elif key in ("thinking", "reasoning_content") and "thinking" in wanted and value:
            _add_thinking_part(message, need(reasoning, key, str))
        elif key not in wanted:
            continue
        elif key == "reasoning_details" and message.get(key):
            details = Details(objects(message, key))
            details.add(objects(reasoning, key))
            message[key] = details.joined()
        elif key == "reasoning_details":
            message[key] = None if value is None else objects(reasoning, key)
        elif isinstance(value, str):
            message[key] = (maybe(message, key, str) or "") + value
        else:
            message[key] = value


def _add_thinking_part(message: Json, text: str) -> None:
    """Put reasoning in front of a message's content, which is where Mistral keeps it."""
    content = message.get("content") or []
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    message["content"] = [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}, *content]


def _add_signatures(calls: list[Json], signatures: Json) -> None:
    """Put each of Gemini's signatures back on the call that it came with."""
    seen: Counter[str] = Counter()
    for call in calls:
        name = maybe(maybe(call, "function", dict) or {}, "name", str) or ""
        call |= present(extra_content=signatures.get(signature_key(name, seen[name])))
        seen[name] += 1
