import re

from toolbridge.model.json import Json, Malformed, digest, dumps, maybe, need, number, objects, strings
from toolbridge.model.parts import Call, Media, Opaque, Part, Reasoning, Reference, Result, Text
from toolbridge.model.profile import ProtocolName
from toolbridge.model.request import Format, Request, Turn
from toolbridge.model.tools import WEB_SEARCH, Choice, Tool, ToolName, WebSearch
from toolbridge.protocols.fields import unknown_content, unknown_tool
from toolbridge.protocols.messages import fields, search

# Claude Code's first system line changes on every request, which would defeat the upstream's prefix cache.
_BILLING_LINE = re.compile(r"\Ax-anthropic-billing-header:.*\n*")
_EFFORT_UP_TO = {4096: "low", 16384: "medium"}  # of a thinking budget


def read_request(body: Json, upstream: ProtocolName) -> Request:
    request = Request("messages", upstream, need(body, "model", str), bool(maybe(body, "stream", bool)))
    request.raw = fields.REQUEST.review(body, request)
    request.tools = [_tool(tool, request) for tool in objects(body, "tools")]
    request.turns = _History(request).read(body)
    request.max_tokens = maybe(body, "max_tokens", int)
    request.temperature, request.top_p = number(body, "temperature"), number(body, "top_p")
    request.stop = strings(body, "stop_sequences")
    _read_choice(body, request)
    _read_output(body, request)
    if metadata := maybe(body, "metadata", dict):
        fields.METADATA.review(metadata, request)
        user = maybe(metadata, "user_id", str)
        request.cache_key = digest(user) if user else None
    return request


def _tool(tool: Json, request: Request) -> Tool | WebSearch | Opaque:
    kind = maybe(tool, "type", str) or "custom"
    if kind.startswith("web_search"):
        return search.read_tool(tool, request)
    if kind != "custom":
        return unknown_tool(tool, request)
    return Tool(
        ToolName(need(tool, "name", str)),
        maybe(tool, "description", str),
        maybe(tool, "input_schema", dict),
        strict=bool(maybe(tool, "strict", bool)),
        deferred=bool(maybe(tool, "defer_loading", bool)),
        raw=fields.TOOL.review(tool, request),
    )


def _read_choice(body: Json, request: Request) -> None:
    if not (choice := maybe(body, "tool_choice", dict)):
        return
    raw = fields.CHOICE.review(choice, request)
    request.parallel = not maybe(choice, "disable_parallel_tool_use", bool)
    match choice.get("type"):
        case "tool":
            name = need(choice, "name", str)
            hosted = (tool for tool in objects(body, "tools") if str(tool.get("type")).startswith("web_search"))
            is_search = any(tool.get("name", "web_search") == name for tool in hosted)
            request.choice = Choice("required", WEB_SEARCH if is_search else ToolName(name), raw=raw)
        case "any":
            request.choice = Choice("required", raw=raw)
        case "none":
            request.choice = Choice("none", raw=raw)
        case kind if kind == "auto" or raw:
            request.choice = Choice("auto", raw=raw)
        case _:
            raise Malformed("`tool_choice.type` must be auto, any, tool or none")


def _read_output(body: Json, request: Request) -> None:
    config = maybe(body, "output_config", dict) or {}
    fields.OUTPUT_CONFIG.review(config, request)
    request.effort = maybe(config, "effort", str)
    thinking = maybe(body, "thinking", dict) or {}
    budget = maybe(thinking, "budget_tokens", int)
    if request.native:
        return
    if shape := maybe(config, "format", dict) or maybe(body, "output_format", dict):
        fields.FORMAT.review(shape, request)
        request.format = Format(need(shape, "schema", dict))
    if thinking:
        fields.THINKING.review(thinking, request)
        shown = maybe(thinking, "display", str) != "omitted"
        request.thinking = "off" if maybe(thinking, "type", str) == "disabled" else "shown" if shown else "hidden"
        if budget and not request.effort:
            request.effort = next((effort for most, effort in _EFFORT_UP_TO.items() if budget <= most), "high")
    if request.turns and request.turns[-1].role == "assistant":
        request.notice("messages", "a final assistant message is history here and is not continued")


class _History:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.messages: list[Json] = []
        self._searches: dict[int, tuple[Json, Json | None]] | None = None

    def read(self, body: Json) -> list[Turn]:
        need(body, "messages", list)
        self.messages = objects(body, "messages")
        return [*self._system(body), *map(self._turn, self.messages)]

    def _system(self, body: Json) -> list[Turn]:
        if self.request.native:
            return []  # stays in the raw body
        parts = self._content(body, "system")
        if parts and isinstance(first := parts[0], Text):
            first.text = _BILLING_LINE.sub("", first.text)
        return [Turn("system", parts)] if parts else []

    def _turn(self, message: Json) -> Turn:
        role = message.get("role")
        if role not in ("user", "assistant", "system"):
            raise Malformed("a message's `role` must be user, assistant or system")
        return Turn(role, self._content(message, "content"), fields.MESSAGE.review(message, self.request))

    def _content(self, holder: Json, key: str) -> list[Part]:
        if isinstance(text := holder.get(key), str):
            return [Text(text)]
        parts: list[Part] = []
        for block in objects(holder, key):
            parts += self._block(block)
        return parts

    def _block(self, block: Json) -> list[Part]:
        request = self.request
        raw = fields.BLOCK.review(block, request)
        match need(block, "type", str):
            case "text":
                if raw:
                    objects(raw, "citations")  # the writer sorts out those that the bridge made
                return [Text(need(block, "text", str), raw)]
            case "tool_use":
                arguments = "" if raw else dumps(block.get("input") or {}).decode()
                return [Call(need(block, "id", str), ToolName(need(block, "name", str)), arguments, raw)]
            case "tool_result":
                content, error = self._content(block, "content"), bool(maybe(block, "is_error", bool))
                return [Result(need(block, "tool_use_id", str), content, raw, "function", error)]
            case "tool_reference":
                return [Reference(ToolName(need(block, "tool_name", str)), raw)]
            case "thinking" | "redacted_thinking":
                return [Reasoning(token=maybe(block, "signature", str) or maybe(block, "data", str), raw=raw)]
            case "server_tool_use" if search.is_use(block):
                return self._search(block)
            case "web_search_tool_result":
                return self._search(block)
            case "tool_search_tool_result" if raw:
                found = objects(need(block, "content", dict), "tool_references")
                return [Opaque(raw, [Reference(ToolName(need(item, "tool_name", str)), item) for item in found])]
            case "image" | "document" if not raw:
                return self._source(block)
            case "search_result" if not raw:
                return [Text(f"{block.get('title')}\n{block.get('source')}"), *self._content(block, "content")]
        return [unknown_content(block, request)]

    def _source(self, block: Json) -> list[Part]:
        fields.SOURCE.review(source := need(block, "source", dict), self.request)
        title, context = maybe(block, "title", str), maybe(block, "context", str)
        match source.get("type"):
            case "base64":
                url = f"data:{need(source, 'media_type', str)};base64,{need(source, 'data', str)}"
            case "url":
                url = need(source, "url", str)
            case "text" | "content" as kind:
                notes = [Text(note) for note in (title, context) if note]
                return [*notes, *self._content(source, "data" if kind == "text" else "content")]
            case kind:
                return [unknown_content(block, self.request, f"a source of type `{kind}`")]
        media = Media("image" if block["type"] == "image" else "file", url, title)
        return [Text(context), media] if context else [media]

    def _search(self, block: Json) -> list[Part]:
        """A pair becomes one part where its first half stands. Its result may be a whole message later."""
        if self._searches is None:
            self._searches = _pair_searches(self.messages)
        if id(block) not in self._searches:
            return []
        use, result = self._searches[id(block)]
        if self.request.native and search.is_anthropics(use, result):
            return [Opaque(block)]
        return [search.read_pair(use, result)] if result and search.is_use(block) else []


def _pair_searches(messages: list[Json]) -> dict[int, tuple[Json, Json | None]]:
    """Each search's use and result, by the identity of either block.

    A result answers only the latest use of its id, so a repeated id cannot multiply it.
    """
    pairs: dict[int, tuple[Json, Json | None]] = {}
    unanswered: dict[str, Json] = {}
    for message in messages:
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
