"""Reads the system prompt and the messages of a Messages request."""

from functools import cached_property

from toolbridge.model.json import Json, Malformed, dumps, maybe, need, objects
from toolbridge.model.parts import (
    Call,
    Declaration,
    Media,
    Opaque,
    Part,
    Reasoning,
    Reference,
    Result,
    Text,
    ToolChange,
)
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import ToolName, WebSearch
from toolbridge.protocols.base.turns import text_of
from toolbridge.protocols.base.unknown import as_labelled_text, unknown_content
from toolbridge.protocols.messages import billing, fetch, fields, search
from toolbridge.protocols.messages.read_tools import read_tool

_TOOL_CHANGES = "tool_changes"


class HistoryReader:
    def __init__(self, body: Json, request: Request) -> None:
        need(body, "messages", list)
        self._body = body
        self._messages = objects(body, "messages")
        self._request = request
        self._unanswered_fetches: dict[str, Json] = {}  # the first block of each, by its id

    def instructions(self) -> list[Part]:
        parts = self._content(self._body, "system")
        if parts and isinstance(parts[0], Text):
            parts[0].text = billing.without_line(parts[0].text)
        return parts

    def turns(self) -> list[Turn]:
        turns = [self._turn(message) for message in self._messages]
        if turns:
            turns[-1].is_prefill = _is_prefill(turns[-1])
        return turns

    def _turn(self, message: Json) -> Turn:
        role = message.get("role")
        if role not in ("user", "assistant", "system"):
            raise Malformed("a message's `role` must be user, assistant or system")
        fields.MESSAGE.review(message, self._request)
        return Turn(role, self._content(message, "content"), message, has_settings="output_config" in message)

    def _content(self, holder: Json, key: str) -> list[Part]:
        """Read content, which is a string or a list of blocks."""
        content = holder.get(key)
        if isinstance(content, str):
            return [Text(content, content)]
        parts = [self._block(block) for block in objects(holder, key)]
        return [part for part in parts if part is not None]

    def _block(self, block: Json) -> Part | None:
        part = self._known_block(block)
        if isinstance(part, Opaque) and part.notice:
            return part  # its text holds all its fields
        fields.BLOCK.review(block, self._request)
        return part

    def _known_block(self, block: Json) -> Part | None:
        match need(block, "type", str):
            case "text":
                return Text(need(block, "text", str), block)
            case "tool_use":
                return _call(block)
            case "tool_result":
                return self._result(block)
            case "tool_reference":
                return _reference(block)
            case "thinking" | "redacted_thinking":
                token = maybe(block, "signature", str) or maybe(block, "data", str)
                return Reasoning(token=token, original=block, unsigned="thinking" in block and not token)
            case "server_tool_use" if search.is_use(block):
                return self._search(block)
            case "web_search_tool_result":
                return self._search(block)
            case "server_tool_use" | "web_fetch_tool_result" if fetch.is_bridges(block):
                return self._bridges_fetch(block)
            case "web_fetch_tool_result":
                return _anthropics_fetch(block)
            case "image" | "document":
                return self._media(block)
            case "search_result":
                heading = Text(f"{block.get('title')}\n{block.get('source')}")
                return Opaque("a search result", block, stand_in=[heading, *self._content(block, "content")])
            case "tool_search_tool_result":
                return _found_tools(block)
            case "tool_addition" | "tool_removal":
                return self._tool_change(block)
            case "compaction":
                return self._compaction(block)
        return unknown_content(block)

    def _result(self, block: Json) -> Result:
        status = maybe(block, "status", str)
        return Result(
            need(block, "tool_use_id", str),
            self._content(block, "content"),
            block,
            error=bool(maybe(block, "is_error", bool)) or status == "failed",
            is_interim=status == "running",
        )

    def _tool_change(self, block: Json) -> Part:
        """Read the addition or removal of a tool, which Claude Code sends when a conversation's tools have changed."""
        tool = maybe(block, "tool", dict) or {}
        match tool.get("type"):
            case "tool_reference":
                is_offered = block.get("type") == "tool_addition"
                return ToolChange(ToolName(need(tool, "name", str)), is_offered, block, _TOOL_CHANGES)
            case "tool_definition":
                defined = read_tool(need(tool, "definition", dict), self._request)
                if not isinstance(defined, WebSearch):
                    declaration = Declaration([defined], block, _TOOL_CHANGES)
                    self._request.declarations.append(declaration)
                    return declaration
        other = unknown_content(block)
        other.needs = _TOOL_CHANGES
        return other

    def _compaction(self, block: Json) -> Opaque:
        """Read the summary that Anthropic made of the history so far. One with no content is a failed attempt."""
        summary = maybe(block, "content", str)
        stand_in: list[Part] = [Text(f"[A summary of the conversation so far]\n{summary}")] if summary else []
        stand_in += map(self._tool_change, objects(block, "tool_changes"))
        return Opaque("a compaction", block, stand_in)

    def _media(self, block: Json) -> Media | Opaque:
        source = fields.SOURCE.review(need(block, "source", dict), self._request)
        title, context = maybe(block, "title", str), maybe(block, "context", str)
        match source.get("type"):
            case "base64":
                url = f"data:{need(source, 'media_type', str)};base64,{need(source, 'data', str)}"
            case "url":
                url = need(source, "url", str)
            case "file":
                url = ""
            case "text" | "content" as kind:
                notes = [Text(note) for note in (title, context) if note]
                content = self._content(source, "data" if kind == "text" else "content")
                return Opaque("a document", block, stand_in=[*notes, *content], is_file=True)
            case kind:
                return as_labelled_text(f"a source of type `{kind}`", block)
        return Media("image" if block["type"] == "image" else "file", url, title, caption=context, original=block)

    def _search(self, block: Json) -> Part | None:
        """Read either half of a search. The pair becomes one part, where its first half stands.

        Anthropic's own blocks must go back to it one by one, since a result may come a whole message later.
        """
        if id(block) not in self._searches:
            return None
        use, result = self._searches[id(block)]
        part = search.read_pair(use, result) if result and block is use else None
        if search.is_anthropics(use, result):
            return Opaque("a search", block, stand_in=[part] if part else [])
        return part

    def _bridges_fetch(self, block: Json) -> Part | None:
        """Read either half of a fetch that the bridge ran. The pair becomes one part, where its result stands."""
        if fetch.is_use(block):
            self._unanswered_fetches[need(block, "id", str)] = block
            return None
        return fetch.read_result(block, self._unanswered_fetches.pop(need(block, "tool_use_id", str), {}))

    @cached_property
    def _searches(self) -> dict[int, tuple[Json, Json | None]]:
        """Each search's use and result, by the identity of either block.

        A result answers only the latest use of its id, so a repeated id cannot multiply it.
        """
        pairs: dict[int, tuple[Json, Json | None]] = {}
        unanswered: dict[str, Json] = {}
        for message in self._messages:
            if isinstance(message.get("content"), str):
                continue
            for block in objects(message, "content"):
                if search.is_use(block):
                    unanswered[need(block, "id", str)] = block
                    pairs[id(block)] = (block, None)
                elif block.get("type") == "web_search_tool_result":
                    use = unanswered.pop(need(block, "tool_use_id", str), None)
                    if use:
                        pairs[id(use)] = pairs[id(block)] = (use, block)
        return pairs


def _call(block: Json) -> Call | Opaque:
    given = block.get("input") or {}
    tool = ToolName(need(block, "name", str), maybe(block, "toolset_name", str))
    call = Call(need(block, "id", str), tool, dumps(given).decode(), block, is_parsed=isinstance(given, dict))
    if tool.namespace:  # a peer gets the toolset whole, so the rules must not rename its calls
        return Opaque("a call of a toolset's member", block, stand_in=[call])
    return call


def _anthropics_fetch(block: Json) -> Opaque:
    result = unknown_content(block)
    result.page = fetch.read_page(block.get("content"))
    return result


def _found_tools(block: Json) -> Opaque:
    """Read the result of a hosted tool search."""
    found = objects(need(block, "content", dict), "tool_references")
    result = unknown_content(block)
    result.references = [_reference(each) for each in found]
    return result


def _reference(block: Json) -> Reference:
    return Reference(ToolName(need(block, "tool_name", str)), block)


def _is_prefill(last: Turn) -> bool:
    """Whether a history ends in text for the model to continue. A paused turn, which holds searches, does not."""
    only_words = all(isinstance(part, (Text, Reasoning)) for part in last.parts)
    return last.role == "assistant" and only_words and bool(text_of(last.parts).strip())
