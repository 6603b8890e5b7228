"""Writes a history as messages and blocks."""

from toolbridge.model.json import Json, as_object, maybe, need, objects, present, without
from toolbridge.model.parts import (
    Call,
    Declaration,
    Media,
    Opaque,
    Part,
    Reasoning,
    Reference,
    Result,
    Search,
    Text,
    ToolChange,
)
from toolbridge.model.request import Turn
from toolbridge.model.tools import ToolName
from toolbridge.profile import Profile
from toolbridge.protocols.base.turns import inherited_breakpoint, is_as_read, split_data_url
from toolbridge.protocols.messages import search
from toolbridge.protocols.messages.write_tools import write_tool


def write_messages(turns: list[Turn], profile: Profile, native: bool) -> list[Json]:
    messages = [_message(turn, profile) for turn in turns]
    if native:
        return messages
    messages = [message for message in messages if message["content"]]
    _drop_unanswered_searches(messages)
    return [message for message in messages if message["content"]]


def _message(turn: Turn, profile: Profile) -> Json:
    original = turn.original or {}
    if turn.role == "system" and _system_role(turn, profile) == "user":
        return {"role": "user", "content": write_blocks(turn.parts)}
    if "output_config" in original and not turn.has_settings:
        original = without(original, "output_config")
    if _is_bare_string(original, turn.parts):
        return original
    return original | {"role": turn.role, "content": write_blocks(turn.parts)}


def _system_role(turn: Turn, profile: Profile) -> str:
    """The role of a system turn in mid-conversation. Not every model takes one that its client did not send."""
    return profile.server.system_role or ("system" if turn.original else "user")


def _is_bare_string(original: Json, parts: list[Part]) -> bool:
    """Whether the client gave this content as a string, and nothing has been changed or added since."""
    return isinstance(original.get("content"), str) and len(parts) == 1 and is_as_read(parts)


def write_blocks(parts: list[Part]) -> list[Json]:
    blocks: list[Json] = []
    for part in parts:
        match part:
            case Text():
                blocks += _text(part)
            case Call():
                blocks.append(_call(part))
            case Result():
                blocks.append(_result(part))
            case Media():
                blocks.append(part.original or _media(part) | inherited_breakpoint(part))
            case Reference():
                blocks.append(_reference(part))
            case ToolChange(original=dict(original), tool=ToolName(name=name)):
                blocks.append(original | {"tool": original["tool"] | {"name": name}})
            case Declaration(original=dict(original), tools=[tool]):
                blocks.append(original | {"tool": original["tool"] | {"definition": write_tool(tool)}})
            case Search(original=list(pair)):
                blocks += map(_replayed, pair)
            case Reasoning(original=dict(original)):
                blocks.append(_replayed(original))
            case Opaque():
                blocks.append(_opaque(part))
    return blocks


def _text(text: Text) -> list[Json]:
    words = text.original["text"] if isinstance(text.original, dict) else text.text
    if not words or words.isspace():
        return []  # a blank block is a 400
    if isinstance(text.original, dict):
        return _without_foreign_citations(text.original)
    return [{"type": "text", "text": words} | inherited_breakpoint(text)]


def _without_foreign_citations(block: Json) -> list[Json]:
    """Leave out the search citations that the bridge made. Anthropic rejects one whose index is not its own."""
    cited = objects(block, "citations")
    own = [each for each in cited if each.get("type") != "web_search_result_location" or each.get("encrypted_index")]
    if len(own) == len(cited):
        return [block]
    return [present(**block | {"citations": own or None})]


def _call(call: Call) -> Json:
    block = (call.original or {"type": "tool_use"}) | {"id": call.id, "name": call.tool.name}
    if call.is_mended or not call.original:
        block["input"] = as_object(call.arguments)
    return block


def _result(result: Result) -> Json:
    block = dict(result.original or present(type="tool_result", is_error=result.error or None))
    if not _is_bare_string(block, result.content):
        block |= present(content=write_blocks(result.content) or None)
    block["tool_use_id"] = result.call_id
    return block


def _media(media: Media) -> Json:
    source = {"type": "url", "url": media.url}
    if media.url.startswith("data:"):
        media_type, data = split_data_url(media.url)
        source = {"type": "base64", "media_type": media_type, "data": data}
    if media.kind == "image":
        return {"type": "image", "source": source}
    return present(type="document", source=source, title=media.name)


def _reference(reference: Reference) -> Json:
    return (reference.original or {}) | {"tool_name": reference.tool.name}


def _opaque(part: Opaque) -> Json:
    """The block as it came. If it is the result of a hosted tool search, the tools in it get their wire names."""
    if not part.references:
        return part.original
    found = [_reference(reference) for reference in part.references]
    return part.original | {"content": part.original["content"] | {"tool_references": found}}


def _replayed(block: Json) -> Json:
    """Check the fields that this writer reads. The block may be from an envelope, which no reader has looked into."""
    maybe(block, "id", str)
    maybe(block, "tool_use_id", str)
    if need(block, "type", str) == "web_search_tool_result":
        need(block, "tool_use_id", str)
    elif search.is_use(block):
        need(block, "id", str)
    return block


def _drop_unanswered_searches(messages: list[Json]) -> None:
    """Remove each half of a search that has no other half, except a search that the next reply can still answer."""
    blocks = [block for message in messages for block in message["content"]]
    uses = {block["id"] for block in blocks if search.is_use(block)}
    results = {block["tool_use_id"] for block in blocks if block["type"] == "web_search_tool_result"}
    unpaired = uses ^ (results | _still_open(messages))
    if not unpaired:
        return
    for message in messages:
        content = message["content"]
        message["content"] = [block for block in content if block.get("id", block.get("tool_use_id")) not in unpaired]


def _still_open(messages: list[Json]) -> set[str]:
    """The searches of the last reply. Anthropic may answer one a reply late, if only tool results come between."""
    for message in reversed(messages):
        if message["role"] == "assistant":
            return {block["id"] for block in message["content"] if search.is_use(block)}
        if any(block["type"] != "tool_result" for block in message["content"]):
            break
    return set()
