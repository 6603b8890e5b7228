"""A Chat reply, between its two forms."""

from collections.abc import Iterator

from toolbridge.model.json import Json, need, objects, scalar
from toolbridge.protocols.base.interface import Fold
from toolbridge.protocols.chat.deltas import add_details, split_content
from toolbridge.wire.sse import DONE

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


class _Calls(dict[object, Json]):
    """The calls of a message that is still arriving, by index."""


class ChatFold(Fold):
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
        if key == "content" and isinstance(value, list) and any(map(_is_prose, value)):
            _merge(whole, dict(zip(("reasoning_content", "content"), split_content(value), strict=True)))
        elif key in _STREAMED and isinstance(value, str):
            whole[key] = before = before if isinstance(before, _Pieces) else _Pieces()
            before.append(value)
        elif key == "tool_calls" and value:
            whole[key] = before = before if isinstance(before, _Calls) else _Calls()
            for call in objects(delta, key):
                index = scalar(call, "index") if "index" in call else len(before)
                _merge(before.setdefault(index, {}), {name: each for name, each in call.items() if name != "index"})
        elif key == "reasoning_details" and value and before:
            add_details(before, objects(delta, key))
        elif key == "reasoning_details" and value:
            whole[key] = list(objects(delta, key))
        elif isinstance(value, dict):
            whole[key] = before = before if type(before) is dict else {}
            _merge(before, value)
        elif isinstance(value, list) and type(before) is list:
            before += value
        elif key not in whole or (value and not (key == "finish_reason" and before)):
            whole[key] = list(value) if isinstance(value, list) else value


def _is_prose(part: object) -> bool:
    return isinstance(part, dict) and ("thinking" in part or "text" in part)


def _joined(whole: Json) -> Json:
    joined: Json = {}
    for key, value in whole.items():
        if isinstance(value, _Pieces):
            value = "".join(value)
        elif isinstance(value, _Calls):
            value = [_joined(call) for call in value.values()]
        elif isinstance(value, dict):
            value = _joined(value)
        joined[key] = value
    return joined
