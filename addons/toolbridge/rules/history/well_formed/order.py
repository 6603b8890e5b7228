"""Who speaks when: the system prompt first, roles that take turns, and a last turn that the model takes."""

from toolbridge.model.parts import Opaque, Search, Text
from toolbridge.model.request import Request, Turn
from toolbridge.profile import Profile

OPENING = "[The conversation begins.]"
CLOSING = "Continue."


def gather_prompt(request: Request) -> None:
    """Make the leading system turns the request's instructions. Moving a later one there would bust the cache.

    One with an image stays a turn, since a prompt cannot hold it. So does the last of a request that has nothing else.
    """
    turns = request.turns
    if request.instructions:
        turns = [Turn("system", request.instructions), *turns]
    leading = 0
    while leading < len(turns) - 1 and _is_prompt(turns[leading]):
        leading += 1
    request.instructions = [part for turn in turns[:leading] for part in turn.parts]
    request.turns = turns[leading:]


def _is_prompt(turn: Turn) -> bool:
    return turn.role == "system" and all(isinstance(part, Text) for part in turn.parts)


def fit_system_turns(turns: list[Turn], profile: Profile) -> None:
    """Make each system turn in mid-conversation the user's, unless the profile says that the upstream takes one."""
    if profile.server.system_role not in (None, "user"):
        return
    for turn in turns:
        if turn.role == "system":
            turn.role = "user"


def join_assistant_turns(turns: list[Turn]) -> list[Turn]:
    """Make each run of assistant turns one turn. A peer's own messages stay apart."""
    joined: list[Turn] = []
    before = Turn("user", [])
    for turn in turns:
        if turn.role == before.role == "assistant" and not (before.original or turn.original):
            if before.parts and turn.parts and _are_both_texts(before, turn):
                before.parts.append(Text("\n\n"))
            before.parts += turn.parts
        else:
            joined.append(turn)
            before = turn
    return joined


def _are_both_texts(before: Turn, turn: Turn) -> bool:
    return isinstance(before.parts[-1], Text) and isinstance(turn.parts[0], Text)


def join_user_turns(turns: list[Turn]) -> list[Turn]:
    """Make each run of user turns one turn. Mistral's and Gemma's chat templates reject two in a row."""
    joined: list[Turn] = []
    for turn in turns:
        if turn.role == "user" and joined and joined[-1].role == "user":
            joined[-1].parts += turn.parts
        else:
            joined.append(turn)
    return joined


def open_with_user(request: Request) -> None:
    """Put a user turn before a history that begins with the assistant, as one does that a client has trimmed."""
    if request.turns and request.turns[0].role == "assistant":
        request.turns.insert(0, Turn("user", [Text(OPENING)]))


def close_with_user(request: Request, profile: Profile) -> None:
    """Put a user turn after a history that ends with the assistant, as Codex's does when it retries a broken stream.

    Another protocol's server would take that turn for a prefill, and newer models reject one.
    """
    if not request.turns:
        return
    last = request.turns[-1]
    if last.role != "assistant" or _is_paused(last, request):
        return
    if request.native and _peer_takes(last, profile):
        return
    request.turns.append(Turn("user", [Text(CLOSING)]))
    request.notice("history.last_turn", "a user turn was added after the assistant's")


def _is_paused(last: Turn, request: Request) -> bool:
    """Whether the upstream broke this turn off among its own hosted tools, and needs it back as it was to go on."""
    if request.is_resumed:
        return True
    return request.native and any(isinstance(part, (Opaque, Search)) for part in last.parts)


def _peer_takes(last: Turn, profile: Profile) -> bool:
    match profile.server.assistant_last:
        case "taken":
            return True
        case "prefill":
            return last.is_prefill
        case "rejected":
            return False
