"""A Responses reply in its two forms: `unfold` turns JSON into frames, and a fold turns frames into JSON."""

from collections.abc import Iterator
from copy import deepcopy

from toolbridge.model.json import Json, need, objects
from toolbridge.protocols.base.interface import Fold
from toolbridge.protocols.responses import calls


def unfold(response: Json) -> Iterator[Json]:
    """The frames that would have streamed this response."""
    need(response, "output", list)
    for number, frame in enumerate(_frames(response)):
        yield frame | {"sequence_number": number}


def _frames(response: Json) -> Iterator[Json]:
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(objects(response, "output")):
        yield from _unfold_item(index, item)
    status = response.get("status")
    if status not in ("incomplete", "failed"):
        status = "completed"
    yield {"type": f"response.{status}", "response": response}


def _unfold_item(index: int, item: Json) -> Iterator[Json]:
    """The frames of one item. Each holds a copy of its own, because the relay edits frames in place."""
    at = {"item_id": item.get("id"), "output_index": index}
    start = deepcopy(item)
    events: list[Json] = []
    if item.get("type") == "message":
        start["content"] = []
        for number, part in enumerate(objects(item, "content")):
            events += _unfold_content(at | {"content_index": number}, part)
    for kind, (stream, key) in calls.STREAMS.items():
        if item.get("type") == calls.CALL_TYPES[kind] and isinstance(item.get(key), str):
            start[key] = ""
            events += [
                at | {"type": f"{stream}.delta", "delta": item[key]},
                at | {"type": f"{stream}.done", key: item[key]},
            ]
    yield {"type": "response.output_item.added", "output_index": index, "item": start}
    yield from events
    yield {"type": "response.output_item.done", "output_index": index, "item": deepcopy(item)}


def _unfold_content(at: Json, part: Json) -> list[Json]:
    """The frames of one content part of a message. `at` holds the keys that they share."""
    if part.get("type") == "refusal":
        key = "refusal"
        stream = "response.refusal"
    else:
        key = "text"
        stream = "response.output_text"
    text = part.get(key) or ""
    return [
        at | {"type": "response.content_part.added", "part": part | {key: ""}},
        at | {"type": f"{stream}.delta", "delta": text, "logprobs": []},
        at | {"type": f"{stream}.done", key: text, "logprobs": []},
        at | {"type": "response.content_part.done", "part": deepcopy(part)},
    ]


class ResponsesFold(Fold):
    """Keeps the last response of a stream. If that lists no output, the items that were done take its place."""

    def __init__(self) -> None:
        self._response: Json = {}
        self._items: list[Json] = []

    def add(self, frame: Json) -> None:
        if frame.get("type") == "response.output_item.done":
            self._items.append(frame["item"])
        elif isinstance(frame.get("response"), dict):
            self._response = frame["response"]

    def result(self) -> Json:
        return self._response | {"output": self._response.get("output") or self._items}
