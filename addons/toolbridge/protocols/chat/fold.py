"""A Chat reply, between its two forms."""

from collections.abc import Iterator

from toolbridge.model.json import Json, need, objects
from toolbridge.protocols.chat.deltas import add_details, split_content
from toolbridge.protocols.sse import DONE

_STREAMED = ("content", "refusal", "reasoning", "reasoning_content", "arguments", "input")


def unfold(completion: Json) -> Iterator[Json]:
    need(completion, "choices", list)
    choices = []
    for number, choice in enumerate(objects(completion, "choices")):
        delta = dict(need(choice, "message", dict))
        if calls := objects(delta, "tool_calls"):
            delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
        rest = {key: value for key, value in choice.items() if key != "message"}
        finish_reason = choice.get("finish_reason") or "stop"
        choices.append({"index": number, **rest, "delta": delta, "finish_reason": finish_reason})
    yield completion | {"object": "chat.completion.chunk", "choices": choices}
    yield DONE


class _Pieces(list[str]):
    """A string that is still arriving."""


class ChatFold:
    def __init__(self) -> None:
        self._completion: Json = {}
        self._choices: dict[object, Json] = {}

    def add(self, frame: Json) -> None:
        self._completion |= {key: value for key, value in frame.items() if value or key not in self._completion}
        for choice in frame.get("choices") or ():
            whole = self._choices.setdefault(choice.get("index") or 0, {"message": {"role": "assistant"}})
            if choice.get("message"):
                whole["message"] = {}  # a snapshot replaces the deltas
            _merge(whole, {"message" if key == "delta" else key: value for key, value in choice.items()})

    def result(self) -> Json:
        choices = [_joined(choice) for choice in self._choices.values()]
        return self._completion | {"object": "chat.completion", "choices": choices}


def _merge(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        before = whole.get(key)
        if key == "content" and isinstance(value, list) and any("thinking" in part or "text" in part for part in value):
            _merge(whole, dict(zip(("reasoning_content", "content"), split_content(value), strict=True)))
        elif key in _STREAMED and isinstance(value, str):
            whole[key] = before = before if isinstance(before, _Pieces) else _Pieces()
            before.append(value)
        elif key == "tool_calls" and value:
            whole[key] = before = before or {}
            for call in value:
                _merge(
                    before.setdefault(call.get("index", len(before)), {}),
                    {k: v for k, v in call.items() if k != "index"},
                )
        elif key == "reasoning_details" and value and before:
            add_details(before, value)
        elif isinstance(value, dict):
            whole[key] = before = before if isinstance(before, dict) else {}
            _merge(before, value)
        elif isinstance(value, list) and isinstance(before, list):
            before += value
        elif key not in whole or (value and not (key == "finish_reason" and before)):
            whole[key] = list(value) if isinstance(value, list) else value


def _joined(whole: Json) -> Json:
    joined: Json = {}
    for key, value in whole.items():
        if isinstance(value, _Pieces):
            value = "".join(value)
        elif isinstance(value, dict):
            value = [_joined(call) for call in value.values()] if key == "tool_calls" else _joined(value)
        joined[key] = value
    return joined
