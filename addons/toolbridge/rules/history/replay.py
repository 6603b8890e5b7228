"""Opening the envelopes in a history, and giving the upstream as much of their contents as it can take."""

from collections.abc import Collection
from typing import TypeGuard

from toolbridge.model.json import dumps, maybe
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import Call, Compaction, Part, Reasoning, Result, Search, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import WEB_FETCH, WEB_SEARCH, ToolName
from toolbridge.profile import Target
from toolbridge.rules.history.compaction import replay_compaction
from toolbridge.rules.history.envelope import is_from, unseal
from toolbridge.rules.history.seal import unpack_search
from toolbridge.rules.pages.wording import fetch_history_text, fetch_result_text
from toolbridge.rules.search.wording import findings_text, history_text


def replay(request: Request, target: Target, bridge_tools: Collection[ToolName] = ()) -> None:
    """Replace each sealed part of the history. `bridge_tools` are those that the bridge itself offers on this turn."""
    opener = _Opener(request, target, bridge_tools)
    request.turns = [turn for turn in request.turns if opener.open_turn(turn)]
    if bridge_tools:
        request.turns = _with_uses_as_calls(request.turns)


class _Opener:
    """Goes through a history in order.

    A client that has no field on a search for an envelope keeps it in a reasoning part just before the search. The
    envelope is the fuller record, so the search that follows it is left out.
    """

    def __init__(self, request: Request, target: Target, bridge_tools: Collection[ToolName]) -> None:
        self._request = request
        self._target = target
        self._searches_as_calls = WEB_SEARCH in bridge_tools
        self._fetches_as_calls = WEB_FETCH in bridge_tools
        self._skip_search = False
        self._inline: Text | None = None  # the last part, if it is reasoning that goes back as text

    def open_turn(self, turn: Turn) -> bool:
        """Open a turn's parts, and say whether the turn stays. One that has lost all its parts does not."""
        was_empty = not turn.parts
        parts: list[Part] = []
        for part in turn.parts:
            skip_search, self._skip_search = self._skip_search, False
            inline, self._inline = self._inline, None
            if inline and isinstance(part, Text) and turn.role == "assistant":
                inline.text += part.text  # they were one text, and nothing may come between them
            elif not isinstance(part, (Reasoning, Search, Fetch, Compaction)):
                parts.append(part)
            elif isinstance(part, Reasoning):
                parts += self._reasoning(part)
            elif isinstance(part, Compaction):
                parts.append(replay_compaction(part, self._request, self._target))
            elif isinstance(part, Fetch):
                parts.append(part if self._fetches_as_calls else Text(fetch_history_text(part)))
            elif not skip_search:
                parts.append(self._search(part))
        turn.parts = parts
        return was_empty or bool(parts)

    def _reasoning(self, part: Reasoning) -> list[Part]:
        """What the upstream gets for reasoning in the history.

        It goes back only to the upstream and model that made it, and reasoning with no envelope counts as their own.
        """
        envelope = unseal(part.token)
        holds_search = envelope is not None and envelope.get("kind") != "reasoning"
        if not (holds_search or self._target.profile.server.replay_reasoning):
            self._request.notice("reasoning", "this upstream does not take it back")
            return []
        if envelope is None:
            is_rejected = part.unsigned and self._target.profile.server.signed_reasoning
            if part.original and not is_rejected:
                return [part]
        elif envelope.get("kind") == "search":
            self._skip_search = self._request.client.shows_searches
            return [self._fitted(unpack_search(envelope, is_from(envelope, self._target)))]
        elif is_from(envelope, self._target):
            inline = maybe(envelope, "inline", str)
            if inline:
                self._inline = Text(inline)  # the model wrote it in its text, and its template looks for it there
                return [self._inline]
            original = maybe(envelope, "raw", dict)
            return [Reasoning(original=original)] if original else []
        self._request.notice("reasoning", "made by another upstream or model")
        return []

    def _search(self, part: Search) -> Search | Text:
        envelope = unseal(part.token)
        if envelope and envelope.get("kind") == "search":
            part = unpack_search(envelope, is_from(envelope, self._target))
        return self._fitted(part)

    def _fitted(self, search: Search) -> Search | Text:
        return search if self._stays_a_search(search) else Text(history_text(search))

    def _stays_a_search(self, search: Search) -> bool:
        if search.findings is not None:  # the bridge ran it
            return self._searches_as_calls
        profile = self._target.profile
        if profile.traits.search is None or not profile.search.web_search:
            return False
        return profile.traits.search.replays_foreign or search.original is not None


def _with_uses_as_calls(turns: list[Turn]) -> list[Turn]:
    """Give the model back its own view of the tools that the bridge ran: each round's calls, then their results."""
    rewritten: list[Turn] = []
    last: Search | Fetch | None = None  # the latest use, while nothing else has come after it
    for turn in turns:
        rest: list[Part] = []
        for part in sorted(turn.parts, key=_is_mixed):
            if not _was_run_by_bridge(part):
                rest.append(part)
                last = None
                continue
            if last is None or last.round != part.round:
                rewritten += [Turn("assistant", rest, turn.original if part.mixed else None), Turn("user", [])]
            asking, answering = rewritten[-2:]
            call, result = _call_and_result(part)
            asking.parts.append(call)
            answering.parts.append(result)
            rest, last = [], part
        if rest or not turn.parts:
            rewritten.append(Turn(turn.role, rest, turn.original, is_prefill=turn.is_prefill))
            last = None
    return rewritten


def _was_run_by_bridge(part: Part) -> TypeGuard[Search | Fetch]:
    return isinstance(part, Fetch) or (isinstance(part, Search) and part.findings is not None)


def _call_and_result(use: Search | Fetch) -> tuple[Call, Result]:
    if isinstance(use, Fetch):
        tool, text = WEB_FETCH, fetch_result_text(use)
    else:
        tool, text = WEB_SEARCH, findings_text(use)
    return Call(use.id, tool, dumps(use.action).decode()), Result(use.id, [Text(text)])


def _is_mixed(part: Part) -> bool:
    """Whether it is a search or a fetch from a round that also called the client's tools.

    That round was its reply's last, so it goes after all else, wherever the client kept its envelope.
    """
    return isinstance(part, (Search, Fetch)) and part.mixed
