"""Putting reasoning and searches into envelopes, which the client will bring back on its next turn."""

from collections.abc import Iterable

from toolbridge.model.events import Close, Event, Stage
from toolbridge.model.json import Json, Malformed, maybe, need, objects, present, strings
from toolbridge.model.parts import Reasoning, Search, Source
from toolbridge.profile import Target
from toolbridge.rules.history.envelope import seal


class Seal(Stage):
    """Replaces the upstream's own reasoning and search blocks with envelopes that hold them."""

    rewrites = True

    def __init__(self, origin: Target) -> None:
        self._origin = origin

    def feed(self, event: Event) -> Iterable[Event]:
        match event:
            case Close(part=Reasoning() as reasoning) if reasoning.original or reasoning.text:
                contents = present(raw=reasoning.original, inline=reasoning.inline)
                reasoning.token = seal("reasoning", self._origin, contents)
                reasoning.original = None
            case Close(part=Search(original=list()) as search):
                seal_search(search, self._origin)
        return [event]


def seal_search(search: Search, origin: Target) -> None:
    """Put a search into an envelope, which becomes its token."""
    contents = present(
        id=search.id,
        action=search.action,
        error=search.error,
        findings=search.findings,
        round=search.round,
        mixed=search.mixed,
        raw=search.original,
        sources=[list(source) for source in search.sources],
    )
    search.token = seal("search", origin, contents)
    search.original = None


def unpack_search(envelope: Json, with_original: bool) -> Search:
    """The search in an envelope. It comes from the client, so everything in it is checked."""
    original = objects(envelope, "raw") if with_original else None
    return Search(
        need(envelope, "id", str),
        _checked_action(need(envelope, "action", dict)),
        [_unpack_source(source) for source in need(envelope, "sources", list)],
        maybe(envelope, "error", str),
        maybe(envelope, "findings", str),
        maybe(envelope, "round", int) or 0,
        bool(envelope.get("mixed")),
        original=original or None,
    )


def _checked_action(action: Json) -> Json:
    for key in action.keys() & {"query", "pattern", "url"}:
        need(action, key, str)
    strings(action, "queries")
    return action


def _unpack_source(source: object) -> Source:
    match source:
        case [str(url), str() | None as title, str() | None as age]:
            return Source(url, title, age)
    raise Malformed("each entry of an envelope's `sources` must be a URL, a title and an age")
