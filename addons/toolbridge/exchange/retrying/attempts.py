"""Choosing whom to ask: which targets and keys there are, which of them rest, and which a failure rules out."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from toolbridge.exchange.memory import Memory
from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json
from toolbridge.model.limits import USUAL_REST
from toolbridge.profile import Profile, Target
from toolbridge.profile.sections import Connection

# What a provider is asked as: a route's first target, a later one, or something that the bridge itself needs.
type Role = Literal["first", "fallback", "service"]

_ONE_SPOILED_REPLY = (Code.bad_reply, Code.stream_truncated, Code.reply_too_large)  # the upstream need not be down


class Provider(Protocol):
    """A target or a search engine. `str` gives its name."""

    @property
    def upstream(self) -> str: ...

    @property
    def connection(self) -> Connection: ...


@dataclass(frozen=True, slots=True)
class Candidate[P: Provider]:
    """A provider with one of its keys, which may be asked."""

    provider: P
    key: str | None  # the name of its variable. With None, the upstream takes a login or no key.
    clients_key: str | None = None  # a digest of the client's own key, if that pays because the bridge has none

    @property
    def connection(self) -> Connection:
        return self.provider.connection.with_key(self.key)

    def __str__(self) -> str:
        has_several_keys = len(self.provider.connection.key_variables) > 1
        return f"{self.provider} with {self.key}" if has_several_keys else str(self.provider)


@dataclass(frozen=True, slots=True)
class Attempt:
    """One target, with all that is known of its model, and the key that is to pay for it."""

    target: Target
    key: str | None
    clients_key: str | None = None
    lessons: Json = field(default_factory=dict)  # the profile values that this request's rejections have taught
    stopgaps: Json = field(default_factory=dict)  # those that only its own size or content called for

    @property
    def profile(self) -> Profile:
        return self.target.profile.with_key(self.key)


def candidates_of[P: Provider](provider: P) -> list[Candidate[P]]:
    """One candidate for each of the provider's keys."""
    return [Candidate(provider, key) for key in provider.connection.key_variables] or [Candidate(provider, None)]


def seconds_of_rest[P: Provider](candidate: Candidate[P], memory: Memory, now: float) -> float:
    """How much longer the candidate's provider or key rests, or 0."""
    until = max(memory.rests.get(_name(candidate, key), now) or now for key in (None, candidate.key))
    return max(until - now, 0)


def rest[P: Provider](candidate: Candidate[P], failure: Failure, memory: Memory, now: float) -> None:
    """Let the key or the whole provider rest, if the failure says that its next request would fail too."""
    if candidate.clients_key:
        return  # other clients have other keys
    if failure.scope == "key" and failure.code is not Code.missing_key:
        name = _name(candidate, candidate.key)
    elif failure.scope == "upstream" and failure.code not in _ONE_SPOILED_REPLY:
        name = _name(candidate, None)
    else:
        return
    seconds = USUAL_REST if failure.retry_after is None else failure.retry_after
    memory.rests.put(name, now + min(seconds, candidate.connection.max_rest), now)


def end_rest[P: Provider](candidate: Candidate[P], memory: Memory) -> None:
    for key in (None, candidate.key):
        memory.rests.forget(_name(candidate, key))


def _name[P: Provider](candidate: Candidate[P], key: str | None) -> tuple[str, str, str | None]:
    """What a rest is kept under. With no key, it is the whole provider's."""
    return str(candidate.provider), candidate.provider.connection.base_url, key


def still_worth_trying[P: Provider](
    later: list[Candidate[P]], failed: Candidate[P], failure: Failure, role: Role
) -> list[Candidate[P]]:
    """Those of the later candidates that may do better than the one that failed.

    A mistake in the settings or the request moves nothing. Otherwise a typo in a local model's name would send every
    prompt to a remote fallback.
    """
    other_providers = [candidate for candidate in later if candidate.provider is not failed.provider]
    if failure.code is Code.missing_key and role == "first":
        return []
    if failure.scope == "key":
        return later
    if failure.scope == "upstream" or (failure.scope == "model" and failure.transient):
        return other_providers
    was_refused_unsent = failure.scope == "request" and failure.sent is None and not failure.reported
    return other_providers if role == "fallback" and was_refused_unsent else []
