"""Finding the images and files of a history, and putting other parts in their place."""

from collections.abc import Mapping

from toolbridge.model.parts import Media, Opaque, Part, Result, Text
from toolbridge.model.request import Request

type Attachment = Media | Opaque  # the Opaque is a file that was given as text


def attachments_in(request: Request) -> list[Attachment]:
    """Every image and file, oldest first, wherever it stands."""
    found: list[Attachment] = []
    _gather(request.instructions, found)
    for turn in request.turns:
        _gather(turn.parts, found)
    return found


def _gather(parts: list[Part], found: list[Attachment]) -> None:
    for part in parts:
        if type(part) is Result:
            _gather(part.content, found)
        elif type(part) is Media:
            found.append(part)
        elif type(part) is Opaque and part.stand_in is not None:
            if part.is_file:
                found.append(part)
            _gather(part.stand_in, found)


def substitute(request: Request, stand_ins: Mapping[Attachment, list[Part]], native: bool) -> None:
    """Put each stand-in where its image or file was."""
    request.instructions = _substituted(request.instructions, stand_ins, native)
    for turn in request.turns:
        turn.parts = _substituted(turn.parts, stand_ins, native)


def _substituted(parts: list[Part], stand_ins: Mapping[Attachment, list[Part]], native: bool) -> list[Part]:
    changed: list[Part] = []
    for part in parts:
        if isinstance(part, Media | Opaque) and part in stand_ins:
            changed += _in_place_of(part, _substituted(stand_ins[part], stand_ins, native), native)
        elif isinstance(part, Opaque) and part.stand_in:
            # Its own JSON would still hold the image, so it gives way as a whole if anything in it does.
            inner = _substituted(part.stand_in, stand_ins, native)
            changed += [part] if inner == part.stand_in else _in_place_of(part, inner, native)
        elif isinstance(part, Result):
            part.content = _substituted(part.content, stand_ins, native)
            changed.append(part)
        else:
            changed.append(part)
    return changed


def _in_place_of(old: Attachment, parts: list[Part], native: bool) -> list[Part]:
    """Let the last of `parts` tell a peer's writer what it replaces, so that a cache breakpoint stays where it was."""
    if native and parts and isinstance(parts[-1], Text | Media):
        parts[-1].replaced = old.original
    return parts
