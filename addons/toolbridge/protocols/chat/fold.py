"""A Chat reply in its two forms: `unfold` turns JSON into frames, and a fold turns frames into JSON."""

from collections.abc import Iterator
from copy import copy

from toolbridge.model.json import Json, need, objects, scalar
from toolbridge.protocols.base.interface import Fold
from toolbridge.protocols.chat.deltas import Details, split_content
from toolbridge.wire.sse import DONE

_STREAMED = ("content", "refusal", "reasoning", "reasoning_content", "arguments", "input")


def unfold(completion: Json) -> Iterator[Json]:
    """The frames that would have streamed this completion: one chunk that holds it all, and `[DONE]`."""
    need(completion, "choices", list)
    choices = []
    for number, choice in enumerate(objects(completion, "choices")):
        delta = dict(need(choice, "message", dict))
        calls = objects(delta, "tool_calls")
        if calls:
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
    """Puts a stream together as one completion, for a client that asked for JSON."""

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
    """Add a delta to what has come before it. Texts and lists grow, objects merge, and other values are replaced."""
    for key, value in delta.items():
        before = whole.get(key)
        if key == "content" and isinstance(value, list) and any(map(_is_prose, value)):
            thinking, text = split_content(value)
            _merge(whole, {"reasoning_content": thinking, "content": text})
        elif key in _STREAMED and isinstance(value, str):
            _container(whole, key, _Pieces).append(value)
        elif key == "tool_calls" and value:
            _merge_calls(_container(whole, key, _Calls), objects(delta, key))
        elif key == "reasoning_details" and value:
            _container(whole, key, Details).add(objects(delta, key))
        elif isinstance(value, dict):
            _merge(_container(whole, key, dict), value)
        elif isinstance(value, list) and type(before) is list:
            before += value
        elif key == "finish_reason" and before:
            continue  # the first one counts
        elif value or key not in whole:
            whole[key] = copy(value)  # a list will grow, and the frame's own must not


def _container[T](whole: Json, key: str, kind: type[T]) -> T:
    """The value under `key`, which is first replaced by an empty `kind` if it is anything else."""
    value = whole.get(key)
    if type(value) is not kind:
        value = kind()
        whole[key] = value
    return value


def _merge_calls(calls: _Calls, fragments: list[Json]) -> None:
    """Add each fragment to the call at its index. One with no index is a new call."""
    for fragment in fragments:
        index = scalar(fragment, "index") if "index" in fragment else len(calls)
        fields = {key: value for key, value in fragment.items() if key != "index"}
        _merge(calls.setdefault(index, {}), fields)


def _is_prose(part: object) -> bool:
    return isinstance(part, dict) and ("thinking" in part or "text" in part)


def _joined(whole: Json) -> Json:
    """Plain JSON from what `_merge` has gathered."""
    joined: Json = {}
    for key, value in whole.items():
        if isinstance(value, _Pieces):
            value = "".join(value)
        elif isinstance(value, Details):
            value = value.joined()
        elif isinstance(value, _Calls):
            value = [_joined(call) for call in value.values()]
        elif isinstance(value, dict):
            value = _joined(value)
        joined[key] = value
    return joined
