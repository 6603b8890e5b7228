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
    taken: set[str] = set()
    unanswered: dict[str, deque[str]] = {}  # wire ids by the client's id, which a vendor may have repeated
    batch: set[str] = set()

    def fit(call_id: str) -> str:
        wire, attempts = call_id, count(len(taken) if call_id in unanswered else 0)
        while wire in taken or not _fits(wire, profile):
            hashed = digest(call_id, next(attempts))
            wire = f"call_{hashed}" if _fits(f"call_{hashed}", profile) else hashed[:_SHORTEST]
            if wire not in taken:
                break
        return wire

    for turn in request.turns:
        for part in turn.parts:
            if isinstance(part, Call):
                pattern = profile.call_id_format
                wire = pattern.format(name=part.tool.name, n=len(taken)) if pattern else fit(part.id)
                taken.add(wire)
                if part.id not in batch:
                    batch.add(part.id)
                    unanswered[part.id] = deque()
                unanswered[part.id].append(wire)
                part.id = wire
            elif isinstance(part, Result):
                batch.clear()
                queue = unanswered.get(part.call_id)
                part.call_id = fit(part.call_id) if not queue else queue.popleft() if len(queue) > 1 else queue[0]
    return set(unanswered)


def _fits(call_id: str, profile: Profile) -> bool:
    return len(call_id) <= profile.max_call_id_length and bool(profile.call_id_pattern.fullmatch(call_id))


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
