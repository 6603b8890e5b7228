"""What a client would find in a reply of any protocol, streamed or not."""

from collections import defaultdict

from tests.support.dialects import DIALECTS
from tests.support.dialects.reply import Reply


def read(protocol, whole):
    """The `Reply` in a JSON reply or error."""
    reader = DIALECTS[protocol].replies
    reply = Reply(whole=whole, error=(whole.get("error") or {}).get("message"))
    if reader.CONTENT in whole:
        reader.read(whole, reply)
    return reply


def read_stream(protocol, events):
    """The `Reply` in a stream, without the calls that the stream left unfinished."""
    whole, unfinished = DIALECTS[protocol].replies.join(events)
    reply = read(protocol, whole)
    reply.calls = [call for call in reply.calls if call.id not in unfinished]
    return reply


def read_result(protocol, result):
    """The `Reply` that the client of an offline exchange has had."""
    if result.status != 200:
        reply = Reply(error=result.json["error"]["message"])
    elif "event-stream" in result.headers["content-type"]:
        reply = read_stream(protocol, result.events)
    else:
        reply = read(protocol, result.json)
    reply.result = result
    return reply


def shown(protocol, frames, streamed):
    """What a client shows as the frames arrive, by aspect: "text", "reasoning", "tool", "ending" and so on.

    A stream is read from its deltas alone, so a final event that repeats the reply cannot make up for a lost one.
    Of a JSON reply, which is one frame, only the text and the ending are given.
    """
    if streamed:
        return joined(DIALECTS[protocol].replies.pieces(frames))
    reply = read(protocol, frames[0])
    pieces = [("text", reply.text)]
    if reply.stop:
        pieces.append(("ending", "normal" if reply.stop in ("end", "calls") else "early"))
    return joined(pieces)


def joined(pieces):
    """Pairs of an aspect and a piece of text, as one text for each aspect."""
    aspects = defaultdict(list)
    for aspect, piece in pieces:
        if piece:
            aspects[aspect].append(piece)
    return {aspect: "".join(found) for aspect, found in aspects.items()}
