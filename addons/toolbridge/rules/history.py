"""Reasoning, searches and compactions: sealed for the client, and replayed as the upstream can take them."""

from collections.abc import Iterable, Iterator

from toolbridge.model.events import Close, Event
from toolbridge.model.json import Json, Malformed, dumps, maybe, need, objects, present, strings
from toolbridge.model.parts import Call, Compaction, Part, Reasoning, Result, Search, Source, Text
from toolbridge.model.profile import Target
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import WEB_SEARCH
from toolbridge.rules import compaction
from toolbridge.rules.envelope import is_from, seal, unseal

_SEALED = ("id", "action", "error", "findings", "round", "mixed", "raw")


class Seal:
    """Wraps what a client of another protocol must bring back."""

    def __init__(self, origin: Target) -> None:
        self._origin = origin

    def __call__(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if type(event) is Close:
                match part := event.part:
                    case Reasoning() if part.raw or part.text:
                        part.token, part.raw = seal("reasoning", self._origin, present(raw=part.raw)), None
                    case Search(raw=list()):
                        seal_search(part, self._origin)
            yield event


def seal_search(search: Search, origin: Target) -> None:
    contents = present(**{name: getattr(search, name) for name in _SEALED})
    contents["sources"] = [list(source) for source in search.sources]
    search.token, search.raw = seal("search", origin, contents), None


def replay(request: Request, target: Target, search_function: bool = False) -> None:
    """Open the envelopes in the history. `search_function` says that the bridge offers its own for this turn."""
    turns = []
    carried = False  # the last part was the envelope for the search that comes next
    for turn in request.turns:
        parts: list[Part] = []
        for part in turn.parts:
            was_carried, carried = carried, False
            if type(part) is Compaction:
                parts.append(compaction.replay(part, request, target))
            elif type(part) is not Reasoning and type(part) is not Search:
                parts.append(part)
            elif (opened := _open(part, target)) is None:
                request.notice("reasoning", "made by another upstream or model")
            elif isinstance(opened, Reasoning):
                parts += [opened] if opened.raw else []
            elif not (was_carried and isinstance(part, Search)):
                carried = isinstance(part, Reasoning) and request.client != "chat"  # Chat shows no search
                parts.append(_search(opened, target, search_function))
        if parts or not turn.parts or _says_more(turn, request):
            turn.parts = parts
            turns.append(turn)
    request.turns = _as_calls(turns, request) if search_function else turns


def _open(part: Reasoning | Search, target: Target) -> Reasoning | Search | None:
    """None for reasoning that this upstream could not read. An unwrapped value counts as native."""
    envelope = unseal(part.token)
    if envelope is None and isinstance(part, Reasoning):
        unsigned = part.raw and not part.token and ("thinking" in part.raw or part.raw.get("content"))
        return part if part.raw and not (unsigned and target.profile.signed_reasoning) else None
    if envelope is None:
        return part
    if envelope.get("kind") == "search":
        return _unpack_search(envelope, is_from(envelope, target))
    if isinstance(part, Search):
        return part
    return Reasoning(raw=maybe(envelope, "raw", dict)) if is_from(envelope, target) else None


def _unpack_search(envelope: Json, own: bool) -> Search:
    return Search(
        need(envelope, "id", str),
        _unpack_action(need(envelope, "action", dict)),
        [_unpack_source(source) for source in need(envelope, "sources", list)],
        maybe(envelope, "error", str),
        maybe(envelope, "findings", str),
        maybe(envelope, "round", int) or 0,
        bool(envelope.get("mixed")),
        raw=objects(envelope, "raw") or None if own else None,
    )


def _unpack_action(action: Json) -> Json:
    for key in action.keys() & {"query", "pattern", "url"}:
        need(action, key, str)
    strings(action, "queries")
    return action


def _unpack_source(source: object) -> Source:
    match source:
        case [str(url), str() | None as title, str() | None as age]:
            return Source(url, title, age)
    raise Malformed("each entry of an envelope's `sources` must be a URL, a title and an age")


def _search(search: Search, target: Target, search_function: bool) -> Search | Text:
    profile = target.profile
    if search.findings is not None:
        keep = search_function
    else:
        # Responses takes any search item. Messages takes only the blocks that it made itself.
        keep = profile.web_search and (profile.protocol == "responses" or search.raw is not None)
    subject = " in ".join(search.action[key] for key in ("query", "pattern", "url") if key in search.action)
    return search if keep else Text(f"[Web search: {subject}]\n{report(search)}\n\n")


def report(search: Search) -> str:
    """What a model is told of a search."""
    if search.error == "max_uses_exceeded":
        return "Not run: the limit on searches is reached. Go on with what you have."
    if search.error:
        return f"The search failed: {search.findings or search.error}"
    sources = "".join(f"\n- {title}: {url}" if title else f"\n- {url}" for url, title, _ in search.sources)
    return "\n\n".join(filter(None, [search.findings, sources and f"Sources:{sources}"])) or "No sources were recorded."


def _as_calls(turns: list[Turn], request: Request) -> list[Turn]:
    """Give the model back its own view of the searches that the bridge ran: each round's calls, then their results."""
    rewritten: list[Turn] = []
    last: Search | None = None  # while nothing else has come after it
    for turn in turns:
        rest: list[Part] = []
        # A Chat client keeps envelopes ahead of its calls, and a mixed round is always a reply's last.
        for part in sorted(turn.parts, key=lambda part: isinstance(part, Search) and part.mixed):
            if not isinstance(part, Search) or part.findings is None:
                rest.append(part)
                last = None
                continue
            if last is None or last.round != part.round:
                rewritten += [Turn("assistant", rest, turn.raw if part.mixed else None), Turn("user", [])]
            rewritten[-2].parts.append(Call(part.id, WEB_SEARCH, dumps(part.action).decode()))
            rewritten[-1].parts.append(Result(part.id, [Text(report(part))]))
            rest, last = [], part
        if rest or not turn.parts or (_says_more(turn, request) and not (last and last.mixed)):
            rewritten.append(Turn(turn.role, rest, turn.raw))
            last = None
    return rewritten


def _says_more(turn: Turn, request: Request) -> bool:
    """Between two Chat peers a message's content stays in `raw`, and is not among its parts."""
    return request.client == "chat" and turn.raw is not None
