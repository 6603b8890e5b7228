"""Making any history well formed for its upstream.

A client sends its whole history on every turn, so one turn that the upstream rejects would end the conversation. Each
step here decides about a turn from that turn and its neighbours alone. So a longer history begins with the same turns
as a shorter one did, and the upstream's cache holds.

Between two peers, only what the protocol's servers reject is changed.
"""

from toolbridge.model.parts import Text
from toolbridge.model.request import Request, Turn
from toolbridge.profile import Profile
from toolbridge.rules.history.well_formed import calls, content, order


def make_well_formed(request: Request, profile: Profile, had_turns: bool) -> None:
    """Rearrange the request's instructions and turns. This is the last rule, since others may add or remove turns.

    `had_turns` says that the client sent a history, so that the upstream must get one too.
    """
    if not request.native:
        _arrange_translated(request, profile)
    elif profile.traits.alternates:
        _arrange_messages(request, profile)
        content.fill_empty_user_turns(request)
    else:
        calls.pair_in_place(request)
    if profile.server.parses_arguments or not request.native:
        calls.wrap_broken_arguments(request)
    if had_turns and not request.turns:
        request.turns.append(Turn("user", [Text(order.CLOSING)]))
    order.close_with_user(request, profile)


def _arrange_translated(request: Request, profile: Profile) -> None:
    order.gather_prompt(request)
    request.turns = content.move_assistant_media(request.turns)
    _arrange_messages(request, profile)
    if profile.traits.alternates:
        order.fit_system_turns(request.turns, profile)
        request.turns = order.join_user_turns(request.turns)
        order.open_with_user(request)
    content.fill_empty_user_turns(request)


def _arrange_messages(request: Request, profile: Profile) -> None:
    """Make each of the assistant's replies one message, with the results of its calls in the next."""
    request.turns = order.join_assistant_turns(request.turns)
    count = len(request.turns)
    content.drop_empty_turns(request, profile)
    if len(request.turns) < count:  # an empty turn may have stood between two of the assistant's
        request.turns = order.join_assistant_turns(request.turns)
    calls.pair_in_order(request)
