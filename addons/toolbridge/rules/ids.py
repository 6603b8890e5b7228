"""Call ids fit each side's limits, stay paired, and stay unique in the conversation."""

import re
from collections import deque
from itertools import count

from toolbridge.model.json import digest
from toolbridge.model.parts import Call, Result
from toolbridge.model.profile import Profile
from toolbridge.model.request import Request

# A client's transcript may later go to any provider, so the ids that it gets fit them all.
_PORTABLE = re.compile(r"[A-Za-z0-9_-]+")
_SHORTEST = 9


def fit_ids(request: Request, profile: Profile) -> set[str]:
    """Rewrite the history's ids for the upstream, and return the client's own."""
    parts = [part for turn in request.turns for part in turn.parts]
    taken: set[str] = set()
    unanswered: dict[str, deque[str]] = {}  # wire ids by the client's id, which a vendor may have repeated
    batch: set[str] = set()
    pattern, longest, matches = profile.call_id_format, profile.max_call_id_length, profile.call_id_pattern.fullmatch

    def is_valid(call_id: str) -> bool:
        return len(call_id) <= longest and matches(call_id) is not None

    # In nearly every history each id is fine as it is, and that can be seen at half the cost.
    ids = [part.id for part in parts if type(part) is Call]
    own = set(ids)
    paired = len(own) == len(ids) and own.issuperset([part.call_id for part in parts if type(part) is Result])
    if paired and not pattern and all(map(is_valid, ids)):
        return own

    def fit(call_id: str) -> str:
        if call_id not in taken and is_valid(call_id):
            return call_id
        for attempt in count(len(taken) if call_id in unanswered else 0):
            hashed = digest(call_id, attempt)
            wire = f"call_{hashed}"
            if (wire := wire if is_valid(wire) else hashed[:_SHORTEST]) not in taken:
                break
        return wire

    for part in parts:
        if type(part) is Call:
            wire = pattern.format(name=part.tool.name, n=len(taken)) if pattern else fit(part.id)
            taken.add(wire)
            if part.id not in batch:
                batch.add(part.id)
                unanswered[part.id] = deque()
            unanswered[part.id].append(wire)
            part.id = wire
        elif type(part) is Result:
            batch.clear()
            queue = unanswered.get(part.call_id)
            part.call_id = fit(part.call_id) if not queue else queue.popleft() if len(queue) > 1 else queue[0]
    return set(unanswered)


class ClientIds:
    """Claude Code erases a call whose id it has seen before, and some vendors count from zero in every reply."""

    def __init__(self, request: Request, used: set[str]) -> None:
        self.reply_id = ""
        self._used = used
        self._native = request.native
        self._longest = 40 if request.client == "chat" else 64

    def admit(self, upstream_id: str) -> str:
        call_id = upstream_id
        fits = bool(call_id) if self._native else len(call_id) <= self._longest and _PORTABLE.fullmatch(call_id)
        while not fits or call_id in self._used:
            call_id, fits = f"call_{digest(call_id, self.reply_id, len(self._used))}", True
        self._used.add(call_id)
        return call_id
