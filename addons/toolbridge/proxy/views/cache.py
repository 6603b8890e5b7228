"""Why a prompt cache was missed.

An upstream's cache serves a request only as far as it repeats an earlier one. So this finds the previous request of the
same conversation, and names the first place where the two differ. They are compared in the neutral model, where the
cache markers that clients move on every turn do not count.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from itertools import islice, takewhile

from toolbridge.model.json import Json, dumps
from toolbridge.model.parts import Declaration, Part
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import AnyTool
from toolbridge.protocols import PROTOCOLS
from toolbridge.proxy.views.bodies import Body, read_body
from toolbridge.proxy.views.text import first_difference
from toolbridge.proxy.views.tools import name_of

_MOST_SEARCHED = 30  # earlier flows. Each has to be parsed, and every request waits while a view is made.
_OPENING_TURNS = 2
_BEFORE, _AFTER = 20, 60  # the characters that are quoted around a difference
_SETTINGS = {
    "cache_key": "the cache key",
    "choice": "the tool choice",
    "effort": "the effort",
    "thinking": "thinking",
    "thinking_budget": "the thinking budget",
    "format": "the output format",
}


@dataclass(frozen=True, slots=True)
class _Prompt:
    """An upstream request, with its system prompt apart from its conversation."""

    target: str
    request: Request
    system: list[Part]
    turns: list[Turn]
    system_as_sent: list[object]  # a reader takes out Claude Code's billing line, which a peer is still sent


def explain(report: Json, earlier: Iterable[Json]) -> Json | None:
    """What changed since the previous request. `earlier` has the reports of the flows before this one, newest first."""
    prompt = _prompt_of(report)
    if prompt is None:
        return None
    accepted = filter(_was_accepted, islice(earlier, _MOST_SEARCHED))
    previous = _previous(prompt, filter(None, map(_prompt_of, accepted)))
    if previous is None:
        return None
    difference = _first_change(previous, prompt)
    if difference:
        return difference
    usage = report["usage"]
    verdict = "it begins with all of the previous request"
    if usage and not usage["cached"]:
        if previous.system_as_sent != prompt.system_as_sent:
            return _change("the system prompt changed", previous.system_as_sent, prompt.system_as_sent)
        verdict += ", yet the upstream counted nothing as cached. It may keep no cache, or none so short or so old."
    return {"no change": verdict}


def _was_accepted(report: Json) -> bool:
    """A request that its upstream turned away has left nothing in a cache."""
    return any(call["target"] == report["upstream"] and call["status"] == 200 for call in report["calls"])


def _prompt_of(report: Json) -> _Prompt | None:
    """The first request that the answering model accepted, since later rounds add what the client never sends back."""
    calls = [call for call in report.get("calls", ()) if call["target"] == report["upstream"]]
    if not calls:
        return None
    call = next((call for call in calls if call["status"] == 200), calls[-1])
    body = read_body(call["body"].encode(), PROTOCOLS.get(call["protocol"]))
    request = body.as_request()
    if request is None:
        return None
    leading = list(takewhile(lambda turn: turn.role == "system", request.turns))
    system = [*request.instructions, *(part for turn in leading for part in turn.parts)]
    return _Prompt(call["target"], request, system, request.turns[len(leading) :], _system_as_sent(body))


def _system_as_sent(body: Body) -> list[object]:
    """The system prompt's texts, without the cache markers beside them."""
    texts: list[object] = []
    for name in body.layout.instructions:
        value = body.fields.get(name)
        blocks = value if isinstance(value, list) else [value]
        texts += [block.get("text") if isinstance(block, dict) else block for block in blocks]
    return texts


def _previous(prompt: _Prompt, earlier: Iterable[_Prompt]) -> _Prompt | None:
    """The newest that opens just as this one does. Failing that, the newest that shares one of its first turns, or else
    the newest shorter one with the same cache key.

    Those two are weaker signs. All of an agent's conversations may begin with one message about its environment, and
    its side requests and sub-agents share its key.
    """
    opening = _opening(prompt)
    with_same_turn = with_same_key = None
    for other in earlier:
        if opening and _opening(other) == opening:
            return other
        first_turns = zip(prompt.turns[:_OPENING_TURNS], other.turns, strict=False)
        if any(_plain(ours.parts) == _plain(theirs.parts) for ours, theirs in first_turns):
            with_same_turn = with_same_turn or other
        has_same_key = prompt.request.cache_key and prompt.request.cache_key == other.request.cache_key
        if has_same_key and len(other.turns) < len(prompt.turns):
            with_same_key = with_same_key or other
    return with_same_turn or with_same_key


def _opening(prompt: _Prompt) -> list[object]:
    """All that was said before the model first answered."""
    return [_plain(turn.parts) for turn in takewhile(lambda turn: turn.role != "assistant", prompt.turns)]


def _first_change(old: _Prompt, new: _Prompt) -> Json | None:
    if old.target != new.target:
        return _change("the model changed", old.target, new.target)
    return (
        _in_tools(old.request.tools, new.request.tools)
        or _in_parts("the system prompt changed", old.system, new.system)
        or _in_settings(old.request, new.request)
        or _in_turns(old.turns, new.turns)
    )


def _in_tools(old: Sequence[AnyTool], new: Sequence[AnyTool]) -> Json | None:
    old_names, new_names = [name_of(tool) for tool in old], [name_of(tool) for tool in new]
    for names, others, verb in ((new_names, set(old_names), "added"), (old_names, set(new_names), "removed")):
        for name in names:
            if name not in others:
                return {"first change": f"the tool {name} was {verb}"}
    if old_names != new_names:
        return _change("the tools changed their order", old_names, new_names)
    for name, was, now in zip(new_names, _plain_list(old), _plain_list(new), strict=True):
        if dumps(was) != dumps(now):  # to a cache, the order of a schema's keys matters too
            return _change(f"the tool {name} changed", was, now)
    return None


def _in_parts(words: str, old: list[Part], new: list[Part]) -> Json | None:
    was, now = _plain(old), _plain(new)
    if was == now:
        return None
    return _in_tools(_declared(old), _declared(new)) or _change(words, was, now)


def _declared(parts: list[Part]) -> list[AnyTool]:
    return [tool for part in parts if isinstance(part, Declaration) for tool in part.tools]


def _in_settings(old: Request, new: Request) -> Json | None:
    for name, words in _SETTINGS.items():
        was, now = _plain(getattr(old, name)), _plain(getattr(new, name))
        if was != now:
            return _change(f"{words} changed", was, now)
    return None


def _in_turns(old: list[Turn], new: list[Turn]) -> Json | None:
    for number, (was, now) in enumerate(zip(old, new, strict=False), 1):
        parts = now.parts[: len(was.parts)] if was is old[-1] else now.parts  # adding to the end changes nothing
        difference = _in_parts(f"turn {number} of {len(new)} ({now.role}) changed", was.parts, parts)
        if difference:
            return difference
    if len(new) < len(old):
        return {"first change": f"the history went back from {len(old)} turns to {len(new)}"}
    return None


def _plain(value: object) -> object:
    """A piece of the neutral model as JSON, without the originals in it."""
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value) if each.name != "original"}
    if isinstance(value, list | tuple):
        return _plain_list(value)
    if isinstance(value, frozenset):
        return sorted(value)
    return value


def _plain_list(values: Iterable[object]) -> list[object]:
    return [_plain(value) for value in values]


def _change(words: str, was: object, now: object) -> Json:
    """Name a change, and quote both sides where they part."""
    old, new = _narrowed(was, now)
    place = first_difference(old, new)
    return {"first change": words, "was": _around(old, place), "now": _around(new, place)}


def _narrowed(was: object, now: object) -> tuple[str, str]:
    """The first two values inside these that differ, as text."""
    pairs: Iterable[tuple[object, object]] = ()
    if isinstance(was, dict) and isinstance(now, dict) and list(was) == list(now):
        pairs = zip(was.values(), now.values(), strict=True)
    elif isinstance(was, list) and isinstance(now, list):
        pairs = zip([*was, None], [*now, None], strict=False)  # None stands opposite an entry that one side lacks
    for old, new in pairs:
        if dumps(old) != dumps(new):
            return _narrowed(old, new)
    return _as_text(was), _as_text(now)


def _as_text(value: object) -> str:
    if value is None:
        return "(nothing)"
    return value if isinstance(value, str) else dumps(value).decode()


def _around(text: str, place: int) -> str:
    start, end = max(0, place - _BEFORE), place + _AFTER
    opening = "…" if start else ""
    ending = "…" if end < len(text) else ""
    return f"{opening}{text[start:end]}{ending}"
