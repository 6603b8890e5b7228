"""The record of one answer's rounds, and what it means for the next one."""

from dataclasses import dataclass, field, replace

from toolbridge.exchange.rounds.usage import with_earlier
from toolbridge.model.events import End, Output, Usage
from toolbridge.model.pages import Fetch
from toolbridge.model.parts import Call, Opaque, Part, Search, Source, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import WEB_SEARCH, Choice

_DENIALS_BEFORE_NO_CALLS = 2
_DENIALS_BEFORE_GIVING_UP = 3


@dataclass(slots=True)
class Rounds:
    """What the rounds of one answer have said and spent so far."""

    finished: int = 0
    said: list[Output] = field(default_factory=list)  # all that the client has been given
    sources: list[Source] = field(default_factory=list)  # of the searches that the bridge ran
    usage: Usage = field(default_factory=Usage)
    denials: int = 0  # rounds in which the model was denied a search or a fetch
    paused: bool = False  # the upstream itself broke the last round off
    reminder: str | None = None  # set once a reply has broken a restriction, and the model has been asked again

    @property
    def called_client(self) -> bool:
        """Whether the client has a whole call to run."""
        return any(isinstance(part, Call) and not part.cut for part in self.said)

    @property
    def searches(self) -> list[Search]:
        """The searches that were run, whether or not they succeeded."""
        return [part for part in self.said if isinstance(part, Search) and not part.was_denied]

    @property
    def has_fetched(self) -> bool:
        return any(isinstance(part, Fetch) and not part.was_denied for part in self.said)

    @property
    def allows_no_more_calls(self) -> bool:
        return self.denials >= _DENIALS_BEFORE_NO_CALLS

    def add_usage(self, usage: Usage) -> None:
        self.usage = with_earlier(usage, self.usage)

    def ending(self, request: Request, searches_spent: int) -> End | None:
        """How the answer ends if no further round can be had within the request's limits."""
        if not self.finished:
            return None
        if request.max_tokens and self.usage.output >= request.max_tokens:
            return End("length")
        max_uses = request.search.max_uses if request.search else None
        cannot_resume = self.paused and max_uses is not None and searches_spent >= max_uses
        if cannot_resume or self.denials >= _DENIALS_BEFORE_GIVING_UP:
            return End("pause")
        return None

    def extend(self, request: Request) -> None:
        """Make a fresh reading of the request into the next round's, with the history that the client will send."""
        if self.finished:
            request.turns.append(Turn("assistant", [_copy(part) for part in self.said]))
            request.is_resumed = self.paused and not self.reminder
            choice = request.choice
            if choice and choice.mode == "required" and self._has_made_call(choice):
                request.choice = Choice(allowed=choice.allowed, hosted=choice.hosted)
            if request.max_tokens:
                request.max_tokens -= self.usage.output
        if self.reminder:
            request.turns.append(Turn("user", [Text(self.reminder)]))

    def _has_made_call(self, choice: Choice) -> bool:
        """Whether the call that `choice` requires has been made. A search or fetch that was denied does not count."""
        has_searched = bool(self.searches) or self.paused  # an upstream pauses only in a search of its own
        return self.has_fetched or (has_searched and choice.permits(WEB_SEARCH))

    def rests_on_search(self, request: Request) -> bool:
        """Whether the client can see a search behind the answer, or see that one failed."""
        earlier = request.turns[-1].parts if request.turns and request.turns[-1].role == "assistant" else []
        parts = [*_with_stand_ins(earlier), *self.said]
        if any(isinstance(part, Text) and part.citations for part in parts):
            return True
        searches = [part for part in parts if isinstance(part, Search)]
        if request.client.shows_searches:
            return bool(searches)
        return any(not search.error for search in searches)


def _copy(part: Output) -> Output:
    """A copy of a part for the next request.

    The rules change a request's parts in place, and the record must stay as the client has it.
    """
    return replace(part)


def _with_stand_ins(parts: list[Part]) -> list[Part]:
    return [*parts, *(each for part in parts if isinstance(part, Opaque) for each in part.stand_in or ())]
