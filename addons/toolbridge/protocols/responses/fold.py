"""A Responses reply, between its two forms."""

from collections.abc import Iterator
from copy import deepcopy

from toolbridge.model.json import Json, need, objects
from toolbridge.protocols.base.interface import Fold
from toolbridge.protocols.responses import calls


def unfold(response: Json) -> Iterator[Json]:
    need(response, "output", list)
    for number, frame in enumerate(_frames(response)):
        yield frame | {"sequence_number": number}


def _frames(response: Json) -> Iterator[Json]:
    yield {"type": "response.created", "response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(objects(response, "output")):
        yield from _unfold_item(index, item)
    status = response.get("status")
    yield {"type": f"response.{status if status in ('incomplete', 'failed') else 'completed'}", "response": response}


def _unfold_item(index: int, item: Json) -> Iterator[Json]:
    at = {"item_id": item.get("id"), "output_index": index}
    start, events = deepcopy(item), []  # copies, because the relay edits each event in place
    if item.get("type") == "message":
        start["content"] = []
        for number, part in enumerate(objects(item, "content")):
            key, stream = ("refusal", "refusal") if part.get("type") == "refusal" else ("text", "output_text")
            within = at | {"content_index": number}
            events += [
                within | {"type": "response.content_part.added", "part": part | {key: ""}},
                within | {"type": f"response.{stream}.delta", "delta": part.get(key) or "", "logprobs": []},
                within | {"type": f"response.{stream}.done", key: part.get(key) or "", "logprobs": []},
                within | {"type": "response.content_part.done", "part": deepcopy(part)},
            ]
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


class ResponsesFold(Fold):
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
