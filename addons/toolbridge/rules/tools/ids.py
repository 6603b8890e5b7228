"""Call ids fit each side's limits, stay paired with their results, and stay unique in the conversation."""

import re
from collections import deque
from itertools import count

from toolbridge.model.json import digest
from toolbridge.model.parts import Call, Result
from toolbridge.model.request import Request
from toolbridge.profile.sections import ToolSupport

# A client's transcript may later go to any provider, so the ids that it gets fit them all.
_PORTABLE = re.compile(r"[A-Za-z0-9_-]+")
_SHORTEST = 9


def fit_ids(request: Request, support: ToolSupport) -> set[str]:
    """Rewrite the history's ids for the upstream, and return those that the client had."""
    ids = _WireIds(support)
    for turn in request.turns:
        if turn.role != "assistant":
            ids.end_reply()
        for part in turn.parts:
            if isinstance(part, Call):
                part.id = ids.for_call(part)
            elif isinstance(part, Result):
                part.call_id = ids.for_result(part.call_id)
    return set(ids.awaited)


class _WireIds:
    """Gives a history's calls their ids on the wire, in order, so that a longer history changes no earlier id."""

    def __init__(self, support: ToolSupport) -> None:
        self._format = support.call_id_format
        self._longest = support.max_call_id_length
        self._pattern = support.call_id_pattern
        self._taken: set[str] = set()
        self._batch: set[str] = set()  # the client's ids in the latest reply
        # By the client's id, the wire ids of the latest calls that have it. Some vendors repeat an id in one reply.
        self.awaited: dict[str, deque[str]] = {}

    def for_call(self, call: Call) -> str:
        if self._format:
            wire = self._format.format(name=call.tool.name, n=len(self._taken))
        else:
            wire = self._fitted(call.id)
        self._taken.add(wire)
        if call.id in self._batch:
            self.awaited[call.id].append(wire)
        else:
            self._batch.add(call.id)
            self.awaited[call.id] = deque([wire])
        return wire

    def end_reply(self) -> None:
        """From here on, a call that repeats an id takes the results that have it."""
        self._batch.clear()

    def for_result(self, call_id: str) -> str:
        """The wire id of the call that a result answers. The last such call takes any further results too."""
        waiting = self.awaited.get(call_id)
        if not waiting:
            return self._fitted(call_id)
        if len(waiting) > 1:
            return waiting.popleft()
        return waiting[0]

    def _fitted(self, call_id: str) -> str:
        """`call_id` if it is valid and free, and else a hash of it that is."""
        if call_id not in self._taken and self._is_valid(call_id):
            return call_id
        # A repeated id starts past its earlier hashes, or trying them all again would take quadratic time.
        first_attempt = len(self._taken) if call_id in self.awaited else 0
        hashes = (self._hashed(call_id, attempt) for attempt in count(first_attempt))
        return next(wire for wire in hashes if wire not in self._taken)

    def _hashed(self, call_id: str, attempt: int) -> str:
        hashed = digest(call_id, attempt)
        usual = f"call_{hashed}"
        return usual if self._is_valid(usual) else hashed[:_SHORTEST]

    def _is_valid(self, call_id: str) -> bool:
        return len(call_id) <= self._longest and self._pattern.fullmatch(call_id) is not None


class ClientIds:
    """Gives a reply's calls their ids for the client.

    Claude Code erases a call whose id it has seen before, and some vendors count from zero in every reply.
    """

    def __init__(self, request: Request, used: set[str]) -> None:
        self._used = used
        self._native = request.native
        self._longest = request.client.max_call_id_length

    def admit(self, upstream_id: str, reply_id: str = "") -> str:
        """The upstream's id if the client can take it, and else a hash of it."""
        call_id = upstream_id
        if not self._fits(call_id):
            call_id = self._hashed(call_id, reply_id)
        while call_id in self._used:
            call_id = self._hashed(call_id, reply_id)
        self._used.add(call_id)
        return call_id

    def _fits(self, call_id: str) -> bool:
        if self._native:
            return bool(call_id)
        return len(call_id) <= self._longest and _PORTABLE.fullmatch(call_id) is not None

    def _hashed(self, call_id: str, reply_id: str) -> str:
        return f"call_{digest(call_id, reply_id, len(self._used))}"
