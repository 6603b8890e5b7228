"""Never passing off a cut prompt as whole, on a server that answers from whatever part of it fits the window.

The server is first asked whether it would cut the prompt. If it does not say, and the prompt may be too long, the reply
is held back until its end, where the server reports how many tokens it read.
"""

from collections.abc import Callable
from dataclasses import dataclass

from toolbridge.discovery import SERVERS, Cutting
from toolbridge.discovery.inquiry import NEVER_CUT, Fit
from toolbridge.exchange.calls.in_flight import InFlight
from toolbridge.exchange.calls.jobs import inquire
from toolbridge.exchange.commands import Steps
from toolbridge.exchange.outgoing import OutgoingRequest
from toolbridge.model.errors import MALFORMED_REPLY, MALFORMED_REQUEST, Code, Failure
from toolbridge.model.events import End, Event, Usage
from toolbridge.model.limits import AGENT_WINDOW
from toolbridge.model.parts import Call, Media, Part, Text
from toolbridge.model.request import Request
from toolbridge.profile import Target
from toolbridge.protocols.base.interface import Action, Endpoint
from toolbridge.rules.tokens import MEDIA_TOKENS, estimate

type Take = Callable[[Event], None]

_FITS_ANY_WINDOW = 64  # tokens
_ESTIMATE_MARGIN = 1.5  # by this factor a prompt is taken to be longer or shorter than its estimate, at most


def guard_prompt(outgoing: OutgoingRequest, in_flight: InFlight, for_bridge: bool) -> Steps["PromptGuard | None"]:
    """Refuse a prompt that its server would cut. Returns the guard for its reply, if the server is one that cuts."""
    target = outgoing.attempt.target
    server = SERVERS.get(target.connection.discovery)
    if server is None or server.cutting is None:
        return None
    with MALFORMED_REQUEST:  # read back, it holds just what the server will see
        sent = outgoing.protocol.read_request(outgoing.body, Endpoint(outgoing.protocol, Action.ANSWER))
    prompt = _Prompt.of(sent, for_bridge)

    fit = None
    if prompt.tokens > _FITS_ANY_WINDOW:
        fit = yield from inquire(in_flight, server.cutting.measure(target.model, sent), target.connection)
    if fit is None:
        window = target.profile.limits.context_window
        fit = Fit(window, is_cut=None) if window else NEVER_CUT
    if fit == NEVER_CUT:
        return None
    if fit.is_cut:
        raise _overflow(prompt, fit.window, target)
    return PromptGuard(prompt, fit, target, server.cutting, in_flight)


@dataclass(frozen=True, slots=True)
class _Prompt:
    """A prompt's estimated size, and what can be done about it."""

    text_tokens: int
    images: int
    fixed_tokens: int  # of the instructions and tools, which no compaction removes
    can_shrink: bool  # it has a history to compact, or the bridge wrote it and may try a shorter one
    server_searches: bool  # the server then reports the sum of several prompts

    @classmethod
    def of(cls, sent: Request, for_bridge: bool) -> "_Prompt":
        tools = estimate([[tool.description, tool.schema] for tool in sent.client_tools()])
        system = [part for turn in sent.turns if turn.role == "system" for part in turn.parts]
        parts = sent.parts()
        return cls(
            text_tokens=tools + _tokens_in([*sent.instructions, *parts]),
            images=sum(isinstance(part, Media) for part in parts),
            fixed_tokens=tools + _tokens_in([*sent.instructions, *system]),
            can_shrink=for_bridge or any(turn.role == "assistant" for turn in sent.turns),
            server_searches=sent.search is not None,
        )

    @property
    def tokens(self) -> int:
        return self.text_tokens + self.images * MEDIA_TOKENS


@dataclass(frozen=True, slots=True)
class PromptGuard:
    """Checks one reply against the size of the prompt that the server says it read."""

    prompt: _Prompt
    fit: Fit
    target: Target
    cutting: Cutting
    in_flight: InFlight

    def watch(self, listen: Callable[[Take], Steps[End]], take: Take) -> Steps[End]:
        """Listen to a reply, and raise if its prompt was cut. While that is in doubt, no event goes to `take`."""
        held: list[Event] = []
        end = yield from listen(held.append if self._is_in_doubt() else take)
        window = self.fit.window
        if window is None:  # the model has been loaded only by this request
            inquiry = self.cutting.window_in_use(self.target.model)
            window = yield from inquire(self.in_flight, inquiry, self.target.connection)
        if window and not self.prompt.server_searches and self._was_cut(end.usage, window):
            raise _overflow(self.prompt, window, self.target)
        with MALFORMED_REPLY:
            for event in held:
                take(event)
        return end

    def _is_in_doubt(self) -> bool:
        """Whether the prompt may be cut. The server's word does not cover images, which it sizes only later."""
        if self.fit.is_cut is False and not self.prompt.images:
            return False
        return self.fit.window is None or self.prompt.tokens * _ESTIMATE_MARGIN > self.fit.window

    def _was_cut(self, usage: Usage, window: int) -> bool:
        if not 0 < usage.input <= window:  # there is no count, or the real window is larger than the settings say
            return False
        if usage.input == window:
            return True
        if self.fit.is_cut is False:
            # A reply that runs past the window's end pushes the older half out. A short prompt is not to blame.
            return usage.input + usage.output > window + 1 and usage.input > window // 2
        # Whole messages may have been dropped, which leaves any size at all.
        expected = self.prompt.text_tokens
        return expected > window and expected > usage.input * _ESTIMATE_MARGIN


def _tokens_in(parts: list[Part]) -> int:
    texts = [part.text for part in parts if isinstance(part, Text)]
    return estimate(texts + [part.arguments for part in parts if isinstance(part, Call)])


def _overflow(prompt: _Prompt, window: int | None, target: Target) -> Failure:
    """The failure for a prompt that would be cut.

    Clients compact on the usual overflow error and hide its words, so that one is used only where compacting can help.
    """
    its_window = f"its window of {window} tokens" if window else "its window"
    wanted = max(AGENT_WINDOW, 2 * (window or 0))
    fix = SERVERS[target.connection.discovery].how_to_widen(target.model, wanted)
    has_room_for_history = window is None or prompt.fixed_tokens < window
    if prompt.can_shrink and has_room_for_history:
        message = f"prompt is too long: {target} cuts it to fit {its_window}. {fix}"
        return Failure(Code.context_length_exceeded, message, kind="context_length_exceeded")
    message = f'"{target.model}" would read only part of this prompt, which does not fit {its_window}. {fix}'
    return Failure(Code.window_too_small, message)
