"""Summarising a history that is too long for its model: piece by piece, each with the summary of those before it."""

from dataclasses import replace

from toolbridge.exchange.commands import Steps
from toolbridge.exchange.media.stand_ins import fit_media
from toolbridge.exchange.outgoing import prepare
from toolbridge.exchange.retrying.attempts import Attempt
from toolbridge.exchange.routed import RoutedRequest
from toolbridge.model.errors import MALFORMED_REQUEST, Code, Failure
from toolbridge.model.events import Usage
from toolbridge.model.limits import MAX_SUMMARY_PIECES
from toolbridge.model.parts import Compaction, Media, Text
from toolbridge.model.request import Request, Turn
from toolbridge.rules.checks.summary_room import check_room
from toolbridge.rules.crossing import cross
from toolbridge.rules.history.compaction import INSTRUCTION, LEAD_IN, summary_of
from toolbridge.rules.history.replay import replay
from toolbridge.rules.history.transcript import Transcript
from toolbridge.rules.media.places import attachments_in
from toolbridge.rules.plan import Situation

_SMALLEST_PIECE = 500  # characters
_PIECE_FOLLOWS = "This is a transcript of the conversation's next part:"


def is_too_long(failure: Failure) -> bool:
    """Whether a shorter request might be taken, by the model or by a server that limits the size of a body."""
    return failure.code is Code.context_length_exceeded or failure.status == 413


def summarise_in_pieces(routed: RoutedRequest, attempt: Attempt) -> Steps[tuple[str, Usage]]:
    """Have the model read all of the request's history. A file cannot be cut, so if need be its text is read."""
    try:
        return (yield from _summarise(routed, attempt))
    except Failure as failure:
        if not (is_too_long(failure) and _sends_files(routed.request.peek(), attempt)):
            raise
    target = replace(attempt.target, profile=attempt.target.profile.with_values({"files": False}))
    return (yield from _summarise(routed, replace(attempt, target=target)))


def _sends_files(request: Request, attempt: Attempt) -> bool:
    has_files = any(isinstance(part, Media) and part.kind == "file" for part in attachments_in(request))
    return has_files and attempt.target.profile.limits.files is not False


def _summarise(routed: RoutedRequest, attempt: Attempt) -> Steps[tuple[str, Usage]]:
    """Summarise the history piece by piece. A piece that overflows is halved, and so are all after it."""
    request = routed.request.take()
    yield from fit_media(routed, request, attempt)
    transcript = _transcript(request, attempt)
    summary, usage = "", Usage()
    size = max(transcript.size // 2 + 1, _SMALLEST_PIECE)
    pieces = 0
    while transcript:
        piece = transcript.peek(size)
        outgoing = prepare(_request_for(piece, summary, request), attempt, Situation(for_bridge=True))
        try:
            said, end = yield from routed.upstream.collect(outgoing)
            check_room(end, attempt.target.profile)
        except Failure as failure:
            size //= 2
            is_hopeless = size < _SMALLEST_PIECE or pieces + transcript.size // size > MAX_SUMMARY_PIECES
            if is_hopeless or not is_too_long(failure):
                raise
            continue
        summary = summary_of((part.text for part in said if isinstance(part, Text)), end)
        usage = replace(end.usage, output=usage.output + end.usage.output)
        transcript.take(piece)
        pieces += 1
    if not summary:
        raise Failure(Code.context_length_exceeded, "prompt is too long: the tools alone overflow the model.")
    routed.report.notices["input"] = f"summarised in {pieces} pieces"
    return summary, usage


def _transcript(request: Request, attempt: Attempt) -> Transcript:
    for turn in request.turns:  # the request to compact is no part of what was said
        turn.parts = [part for part in turn.parts if not isinstance(part, Compaction) or part.token]
    with MALFORMED_REQUEST:
        cross(request, attempt.target.profile.traits)
        replay(request, attempt.target)
    return Transcript(request)


def _request_for(piece: list[Text | Media | Compaction], summary: str, asked: Request) -> Request:
    """The request to summarise one piece. It declares no tools, which leaves more room."""
    turns = [Turn("user", [part]) for part in piece if isinstance(part, Compaction)]
    earlier = [Text(LEAD_IN + summary)] if summary else []
    content = [part for part in piece if not isinstance(part, Compaction)]
    turns.append(Turn("user", [*earlier, Text(_PIECE_FOLLOWS), *content, Text(INSTRUCTION)]))
    return Request(asked.client, asked.model, stream=True, turns=turns, effort=asked.effort)
