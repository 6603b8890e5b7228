"""Writes a history as the items of `input`."""

from itertools import groupby

from toolbridge.model.json import Json, maybe, need, present, without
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
from toolbridge.model.request import Turn
from toolbridge.model.tools import PREDEFINED_KINDS
from toolbridge.profile import Profile
from toolbridge.protocols.base.turns import content_with_error, is_as_read, only_text, text_of
from toolbridge.protocols.openai_shared.request import write_file
from toolbridge.protocols.responses import calls, search
from toolbridge.protocols.responses.traits import ResponsesDialect
from toolbridge.protocols.responses.write_tools import write_tools


def write_input(turns: list[Turn], profile: Profile, native: bool) -> list[Json]:
    items: list[Json] = []
    for turn in turns:
        items += _items(turn, profile, native)
    if native:
        return [_without_stale_id(item) for item in _without_lone_reasoning(items)]
    for item in items:
        need(item, "type", str)  # it may be from an envelope, which no reader has looked into
    return _without_lone_reasoning(items)


def _items(turn: Turn, profile: Profile, native: bool) -> list[Json]:
    """One turn's items. Each run of content is a message, and every other part is an item of its own."""
    original = turn.original
    if original and original.get("type") != "agent_message":
        return [_own_message(original, turn, profile)]
    if original and "agent_message" in profile.tools.tool_kinds:
        return [original]
    if len(turn.parts) == 1 and not isinstance(turn.parts[0], (Text, Media)):
        return _item(turn.parts[0], profile)

    items: list[Json] = []
    runs = [list(run) for _, run in groupby(turn.parts, key=_is_content)]
    for run in runs:
        if not _is_content(run[0]):
            items += [item for part in run for item in _item(part, profile)]
        elif turn.role == "assistant":
            items += _assistant_message(run, _phase(run, run is runs[-1], profile, native))
        elif content := _content(run):
            role = (profile.server.system_role or "developer") if turn.role == "system" else "user"
            items.append({"type": "message", "role": role, "content": content})
    return items


def _own_message(original: Json, turn: Turn, profile: Profile) -> Json:
    """The client's own message, with what the rules and the profile have changed."""
    message = original
    if not is_as_read(turn.parts):
        content = text_of(turn.parts, "") if turn.role == "assistant" else _content(turn.parts)
        message = message | {"content": content}
    if turn.role == "assistant" and profile.dialect_as(ResponsesDialect).typed_messages:
        message = {"type": "message"} | message
    if message.get("role") == "system" and profile.server.system_role:
        message = message | {"role": profile.server.system_role}
    return message


def _is_content(part: Part) -> bool:
    return isinstance(part, (Text, Media, Opaque))


def _phase(run: list[Part], is_last: bool, profile: Profile, native: bool) -> str | None:
    """Whether an assistant's text is commentary or its answer. Other protocols do not say, but what follows does."""
    if native:
        return next((part.phase for part in run if isinstance(part, Text)), None)
    if not profile.dialect_as(ResponsesDialect).phase:
        return None
    return "final_answer" if is_last else "commentary"


def _assistant_message(run: list[Part], phase: str | None) -> list[Json]:
    text = text_of(run, "")
    if not text:
        return []
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return [present(type="message", role="assistant", content=content, phase=phase)]


def _content(parts: list[Part]) -> list[Json]:
    content = []
    for part in parts:
        match part:
            case Text(original=dict(original)) | Media(original=dict(original)) | Opaque(original=original):
                content.append(original)
            case Text() if part.text:
                content.append({"type": "input_text", "text": part.text})
            case Media(kind="image"):
                content.append({"type": "input_image", "image_url": part.url, "detail": part.detail or "auto"})
            case Media():
                content.append({"type": "input_file", **write_file(part)})
    return content


def _item(part: Part, profile: Profile) -> list[Json]:
    match part:
        case Call():
            return [_call(part, profile)]
        case Result():
            return [_result(part, profile)]
        case Declaration():
            return [(part.original or {}) | {"tools": write_tools(part.tools, profile)}]
        case Search(original=None):
            return [search.write_item(part) | present(id=part.id if part.id.startswith("ws_") else None)]
        case Search(original=list(items)):
            return items
        case Reasoning(original=dict(original)) | Compaction(original=dict(original)) | Opaque(original=original):
            return [original]
    return []


def _call(call: Call, profile: Profile) -> Json:
    written = calls.write_call(call, call.arguments)
    original = call.original
    if not original or original["type"] != written["type"]:
        return written
    item = original | present(call_id=call.id, name=written.get("name"))
    if call.is_mended:
        item["arguments"] = call.arguments
    if original.get("name") != written.get("name") or "namespace" not in profile.tools.tool_kinds:
        item.pop("namespace", None)
    return item


def _result(result: Result, profile: Profile) -> Json:
    if result.original and result.kind in PREDEFINED_KINDS:
        return result.original | present(call_id=result.call_id if "call_id" in result.original else None)
    item: Json = {"type": calls.RESULT_TYPES[result.kind], "call_id": result.call_id}
    if not result.original or result.original["type"] != item["type"]:
        item["output"] = _output(result)
        return item

    item = result.original | item
    if result.tool and item.get("name") not in (None, result.tool.name):
        item.pop("namespace", None)
        item["name"] = result.tool.name
    if result.content and isinstance(result.content[0], Declaration):
        item["tools"] = write_tools(result.content[0].tools, profile)
    elif not is_as_read(result.content):
        item["output"] = _output(result)
    return item


def _output(result: Result) -> str | list[Json]:
    content = content_with_error(result)
    text = only_text(content)
    return _content(content) if text is None else text


def _without_lone_reasoning(items: list[Json]) -> list[Json]:
    """Leave out reasoning that led to nothing, as when a stream broke after it. It is a 400."""
    kept: list[Json] = []
    for item in reversed(items):
        if item.get("type") != "reasoning" or (kept and not _is_clients(kept[-1])):
            kept.append(item)
    return kept[::-1]


def _is_clients(item: Json) -> bool:
    """Whether the client made this item, and not the model."""
    if "role" in item:
        return item.get("role") != "assistant"
    return item.get("type") in (*calls.RESULT_TYPES.values(), "compaction_trigger", "configuration_update")


def _without_stale_id(item: Json) -> Json:
    """Leave out an id that the upstream would look up in vain: one that the bridge made, or another type's."""
    prefix, _, rest = str(item.get("id", "")).partition("_")
    own_prefix = calls.ID_PREFIXES.get(maybe(item, "type", str) or "", prefix)
    is_another_types = prefix != own_prefix and prefix in calls.ID_PREFIXES.values()
    if is_another_types or rest.startswith(f"{MARK}_"):
        return without(item, "id")
    return item
