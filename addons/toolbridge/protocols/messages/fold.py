"""A Messages reply in its two forms: `unfold` turns JSON into frames, and a fold turns frames into JSON."""

from collections import defaultdict
from collections.abc import Iterator

from jiter import from_json

from toolbridge.model.json import Json, as_object, dumps, maybe, need, objects, present
from toolbridge.protocols.base.interface import Fold

# The field of a block that each kind of delta extends, and the delta's own field.
_STREAMED = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("signature", "signature"),
    "input_json_delta": ("input", "partial_json"),
}
_CUTS = ("max_tokens", "model_context_window_exceeded", "refusal")


def unfold(message: Json) -> Iterator[Json]:
    """The frames that would have streamed this message."""
    need(message, "content", list)
    blocks = objects(message, "content")
    ending = {"stop_reason": message.get("stop_reason") or "end_turn", "stop_sequence": message.get("stop_sequence")}
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    frames = [frame for index, block in enumerate(blocks) for frame in unfold_block(index, block)]
    if blocks and blocks[-1].get("type") == "tool_use" and ending["stop_reason"] in _CUTS:
        # The input of a cut call has been parsed as far as it went, and looks whole. So its block gets no stop.
        frames.pop()
    yield from frames
    yield {"type": "message_delta", "delta": ending, "usage": message.get("usage") or {"output_tokens": 0}}
    yield {"type": "message_stop"}


def unfold_block(index: int, block: Json) -> Iterator[Json]:
    """The frames of one block. Text, thinking, signature and input go in deltas, where alone Claude Code reads them."""
    start = dict(block)
    deltas = []
    if block.get("type") in ("text", "thinking", "tool_use", "server_tool_use"):
        for kind, (key, field) in _STREAMED.items():
            value = block.get(key)
            if not value:
                continue
            if key == "input":
                start[key] = {}
                deltas.append({"type": kind, field: dumps(value).decode()})
            else:
                start[key] = ""
                deltas.append({"type": kind, field: value})
    yield {"type": "content_block_start", "index": index, "content_block": start}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


class MessagesFold(Fold):
    """Puts a stream together as one message, for a client that asked for JSON."""

    def __init__(self) -> None:
        self._message: Json = {}
        self._usage: Json = {}
        self._blocks: dict[int, Json] = {}
        self._chunks: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._citations: defaultdict[int, list[Json]] = defaultdict(list)

    def add(self, frame: Json) -> None:
        match frame:
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                if maybe(delta, "type", str) in _STREAMED:
                    key, field = _STREAMED[delta["type"]]
                    self._chunks[index, key].append(need(delta, field, str))
                elif delta.get("type") == "citations_delta":
                    self._citations[index].append(need(delta, "citation", dict))
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self._blocks[index] = dict(block)
                self._citations.pop(index, None)
            case {"type": "message_start", "message": message}:
                self._message = dict(message)
                self._usage = dict(message.get("usage") or {})
            case {"type": "message_delta"}:
                self._usage.update(present(**frame.get("usage") or {}))
                self._message.update(frame.get("delta") or {})
                self._message["usage"] = self._usage
            case {"type": "error", "error": error}:
                self._message["error"] = error

    def result(self) -> Json:
        for (index, key), chunks in self._chunks.items():
            text = "".join(chunks)
            block = self._blocks[index]
            if key != "input":
                block[key] = (maybe(block, key, str) or "") + text
            elif text.strip():
                block[key] = as_object(text) or _as_far_as_it_goes(text)
        for index, citations in self._citations.items():
            block = self._blocks[index]
            block["citations"] = objects(block, "citations") + citations
        return self._message | {"content": list(self._blocks.values())}


def _as_far_as_it_goes(text: str) -> Json:
    """Parse the arguments of a call that `max_tokens` cut, keeping what is complete, as the SDK does."""
    try:
        return dict(from_json(text.encode(), partial_mode=True))
    except (ValueError, TypeError):
        return {}
