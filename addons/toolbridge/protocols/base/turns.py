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
            arranged.append(_showing(media))
            media = []
        if turn.role == "assistant" and Media in map(type, turn.parts):
            media += [part for part in turn.parts if isinstance(part, Media)]
            rest: list[Part] = [part for part in turn.parts if not isinstance(part, Media)]
            if not text_of(rest).strip():
                rest.append(Text("[The next user message holds the images or files of this message.]"))
            turn = Turn("assistant", rest, turn.original)
        arranged.append(turn)
    return [*arranged, _showing(media)] if media else arranged


def _continues(before: Turn, turn: Turn) -> bool:
    """Whether `turn` is more of the same assistant message, or holds results of its calls."""
    return before.role == turn.role == "assistant" or any(isinstance(part, Result) for part in turn.parts)


def _showing(media: list[Part]) -> Turn:
    return Turn("user", [Text("From the assistant's last message:"), *media])


def alternate(turns: list[Turn]) -> list[Turn]:
    """Join each run of assistant turns, and put the results of its calls in one turn directly after it."""
    arranged: list[Turn] = []
    slots: set[Turn] = set()  # the turns that take results
    waiting: dict[str, Turn] = {}  # by the id of a call with no result yet
    for before, turn in pairwise([Turn("user", []), *turns]):
        if turn.role == "assistant":
            if before.role == "assistant" and not (before.original or turn.original):
                both_text = all(isinstance(part, Text) for part in (*before.parts[-1:], *turn.parts[:1]))
                arranged[-2].parts += [Text("\n\n"), *turn.parts] if both_text else turn.parts
            else:
                arranged += [turn, Turn("user", [])]
                slots.add(arranged[-1])
            for part in turn.parts:
                if type(part) is Call:
                    waiting[part.id] = arranged[-1]
            continue
        rest: list[Part] = []
        slot = None
        for part in turn.parts:
            if not isinstance(part, Result) or (part.original and part.call_id not in waiting):
                rest.append(part)
            elif part.call_id in waiting:
                (slot := waiting.pop(part.call_id)).parts.append(part)
            else:  # Responses allows a second result, and the others do not
                rest += [Text(f"More output of call {part.call_id}:"), *flagged(part)]
        if slot is not None and slot is arranged[-1] and not (slot.original and turn.original):
            slot.parts += rest
            slot.original = turn.original or slot.original
        elif rest or not turn.parts:
            arranged.append(Turn(turn.role, rest, turn.original))
    for slot in slots:
        if len(slot.parts) > 1:
            slot.parts.sort(key=lambda part: type(part) is not Result)
    return [turn for turn in arranged if turn.parts or turn not in slots]


def text_of(parts: Iterable[Part], separator: str = "\n\n") -> str:
    return separator.join([part.text for part in parts if type(part) is Text and part.text])


def only_text(parts: list[Part]) -> str | None:
    """The text, if there is nothing else."""
    if len(parts) == 1 and type(part := parts[0]) is Text:
        return part.text
    return text_of(parts) if all(type(part) is Text for part in parts) else None


def flagged(result: Result) -> list[Part]:
    """A result's content, for protocols whose results have no error flag."""
    if not result.error:
        return result.content
    return [Text(f"Error: {text_of(result.content)}"), *(part for part in result.content if not isinstance(part, Text))]
