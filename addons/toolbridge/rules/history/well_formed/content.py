"""What each turn may hold: something to read, and no images from the assistant."""

from toolbridge.model.parts import Media, Part, Reasoning, Result, Text
from toolbridge.model.request import Request, Turn
from toolbridge.profile import Profile

EMPTY = "[This message is empty.]"
_MEDIA_FOLLOWS = "[The next user message holds the images or files of this message.]"


def says_nothing(parts: list[Part]) -> bool:
    """Whether there is only blank text and reasoning."""
    for part in parts:
        if isinstance(part, Text):
            if part.text and not part.text.isspace():
                return False
        elif not isinstance(part, Reasoning):
            return False
    return True


def drop_empty_turns(request: Request, profile: Profile) -> None:
    """Leave out the assistant's and the system's empty turns.

    A peer's system turn may be there for its settings. A paused turn may hold only the search that it began.
    """
    keeps_settings = request.native and "message_effort" in profile.takes_from_peer
    paused = request.turns[-1] if request.is_resumed else None

    def stays(turn: Turn) -> bool:
        if turn.role == "user" or not says_nothing(turn.parts):
            return True
        return turn is paused or (turn.has_settings and keeps_settings)

    kept = []
    is_superseded = False  # a later turn's settings are now the request's, and an earlier turn's would override them
    for turn in reversed(request.turns):
        if stays(turn):
            turn.has_settings = turn.has_settings and not is_superseded
            kept.append(turn)
        elif turn.has_settings:
            is_superseded = True
    request.turns = kept[::-1]


def fill_empty_user_turns(request: Request) -> None:
    """Give each empty user turn a line of text. Leaving it out would join the assistant's turns around it."""
    for turn in request.turns:
        if turn.role == "user" and says_nothing(turn.parts):
            turn.parts = [Text(EMPTY)]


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
            turn.parts = [part for part in turn.parts if not isinstance(part, Media)]
            if says_nothing(turn.parts):
                turn.parts.append(Text(_MEDIA_FOLLOWS))
        arranged.append(turn)
    if media:
        arranged.append(_user_turn_with(media))
    return arranged


def _continues(before: Turn, turn: Turn) -> bool:
    """Whether `turn` is more of the same assistant message, or holds results of its calls."""
    return before.role == turn.role == "assistant" or any(isinstance(part, Result) for part in turn.parts)


def _user_turn_with(media: list[Part]) -> Turn:
    return Turn("user", [Text("From the assistant's last message:"), *media])
