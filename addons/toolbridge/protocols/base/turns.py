"""Arranging a history the way that upstreams want it."""

from collections.abc import Iterable
from itertools import pairwise, takewhile

from toolbridge.model.parts import Call, Media, Part, Result, Text
from toolbridge.model.request import Request, Turn


def arrange(request: Request) -> tuple[list[Part], list[Turn]]:
    """A request's system prompt, and the turns after it. Between two peers both stay where the client put them."""
    if request.native:
        return request.instructions, request.turns
    prompt, turns = split_system(with_instructions(request))
    return [part for turn in prompt for part in turn.parts], move_assistant_media(turns)


def with_instructions(request: Request) -> list[Turn]:
    """A request's turns, with its instructions as the first."""
    if not request.instructions:
        return request.turns
    return [Turn("system", request.instructions), *request.turns]


def split_system(turns: list[Turn]) -> tuple[list[Turn], list[Turn]]:
    """The leading system turns, and the rest. A later system turn stays in place, since moving it would bust the cache.

    So does one with an image, which a prompt cannot hold, and the last one of a request that has nothing else.
    """
    leading = takewhile(lambda turn: turn.role == "system", turns[:-1])
    prompt = list(takewhile(lambda turn: not any(isinstance(part, Media) for part in turn.parts), leading))
    return prompt, turns[len(prompt) :]


def is_as_read(parts: Iterable[Part]) -> bool:
    """Whether no rule has changed the text and media among `parts`, so that the client's own JSON still says it all."""
    return not any(isinstance(part, (Text, Media)) and part.original is None for part in parts)


def move_assistant_media(turns: list[Turn]) -> list[Turn]:
    """Show the assistant's images and files in a user turn, since no protocol takes them from the assistant.

    That turn comes after the assistant has finished, and after the results of its calls.
    """
    arranged: list[Turn] = []
    media: list[Part] = []
    for turn in turns:
        if media and not _continues(arranged[-1], turn):
            arranged.append(_user_turn_with(media))
            media = []
        if turn.role == "assistant" and Media in map(type, turn.parts):
            media += [part for part in turn.parts if isinstance(part, Media)]
            rest: list[Part] = [part for part in turn.parts if not isinstance(part, Media)]
            if not text_of(rest).strip():
                rest.append(Text("[The next user message holds the images or files of this message.]"))
            turn = Turn("assistant", rest, turn.original)
        arranged.append(turn)
    if media:
        arranged.append(_user_turn_with(media))
    return arranged


def _continues(before: Turn, turn: Turn) -> bool:
    """Whether `turn` is more of the same assistant message, or holds results of its calls."""
    return before.role == turn.role == "assistant" or any(isinstance(part, Result) for part in turn.parts)


def _user_turn_with(media: list[Part]) -> Turn:
    return Turn("user", [Text("From the assistant's last message:"), *media])


def alternate(turns: list[Turn]) -> list[Turn]:
    """Join each run of assistant turns, and put the results of its calls in one turn directly after it."""
    history = _AlternatingHistory()
    for before, turn in pairwise([Turn("user", []), *turns]):
        if turn.role == "assistant":
            history.add_assistant_turn(turn, before)
        else:
            history.add_other_turn(turn)
    return history.finish()


class _AlternatingHistory:
    """A history in which each assistant turn is followed by a slot: a user turn that takes its calls' results."""

    def __init__(self) -> None:
        self._turns: list[Turn] = []
        self._slots: set[Turn] = set()
        self._waiting: dict[str, Turn] = {}  # the slot of each call with no result yet, by the call's id

    def add_assistant_turn(self, turn: Turn, before: Turn) -> None:
        """Add a turn and its slot, or join it to the assistant turn before. A turn with an original stays apart."""
        if before.role == "assistant" and not (before.original or turn.original):
            joined = self._turns[-2]
            if all(isinstance(part, Text) for part in (*before.parts[-1:], *turn.parts[:1])):
                joined.parts += [Text("\n\n"), *turn.parts]
            else:
                joined.parts += turn.parts
        else:
            slot = Turn("user", [])
            self._turns += [turn, slot]
            self._slots.add(slot)
        for part in turn.parts:
            if isinstance(part, Call):
                self._waiting[part.id] = self._turns[-1]

    def add_other_turn(self, turn: Turn) -> None:
        """Move a turn's results to their slots. The rest joins them if their slot is the latest turn."""
        rest: list[Part] = []
        slot = None
        for part in turn.parts:
            if not isinstance(part, Result):
                rest.append(part)
            elif part.call_id in self._waiting:
                slot = self._waiting.pop(part.call_id)
                slot.parts.append(part)
            elif part.original:
                rest.append(part)
            else:  # Responses allows a second result, and the others do not
                rest += [Text(f"More output of call {part.call_id}:"), *content_with_error(part)]
        if slot is not None and slot is self._turns[-1] and not (slot.original and turn.original):
            slot.parts += rest
            slot.original = turn.original or slot.original
        elif rest or not turn.parts:
            self._turns.append(Turn(turn.role, rest, turn.original))

    def finish(self) -> list[Turn]:
        """The turns, with the results first in each slot, and without the slots that stayed empty."""
        for slot in self._slots:
            if len(slot.parts) > 1:
                slot.parts.sort(key=lambda part: not isinstance(part, Result))
        return [turn for turn in self._turns if turn.parts or turn not in self._slots]


def text_of(parts: Iterable[Part], separator: str = "\n\n") -> str:
    """The texts among `parts`, joined."""
    return separator.join([part.text for part in parts if isinstance(part, Text) and part.text])


def only_text(parts: list[Part]) -> str | None:
    """The joined text of `parts`, or None if any of them is not a text."""
    if len(parts) == 1 and isinstance(parts[0], Text):
        return parts[0].text
    if all(isinstance(part, Text) for part in parts):
        return text_of(parts)
    return None


def content_with_error(result: Result) -> list[Part]:
    """A result's content, beginning with `Error:` if it is one. Some protocols have no error flag."""
    if not result.error:
        return result.content
    return [Text(f"Error: {text_of(result.content)}"), *(part for part in result.content if not isinstance(part, Text))]
