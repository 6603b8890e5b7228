"""No figure counts unless the client got all that the upstream said, and a proper ending."""

import json
from itertools import zip_longest

from tests.support import replies
from tests.support.dialects.openai_shared import cited
from tests.support.script import Call, Reasoning, Search, Text
from tests.support.wire import sse


class Invalid(Exception):
    """A reply that voids its figure."""


def check(reply, order, client, upstream):
    expected = replies.joined(_said(order.script(), client, upstream))
    frames = sse.parse(reply) if order.stream else [json.loads(reply)]
    got = replies.shown(client, frames, order.stream)
    if "arguments" in got:
        got["arguments"] = json.dumps(json.loads(got["arguments"]))
    for aspect in expected | got:
        want, have = expected.get(aspect, ""), got.get(aspect, "")
        if have != want:
            at = next(index for index, (one, other) in enumerate(zip_longest(have, want)) if one != other)
            raise Invalid(
                f"{aspect} has {have[at : at + 40]!r} for {want[at : at + 40]!r} at {at}; the reply ends {reply[-200:]}"
            )


def _said(script, client, upstream):
    for step in script:
        match step:
            case Text(text, cites):
                yield "text", text if upstream in ("messages", "genai") else cited(step)[0]
                yield from (("citations", source.url) for source in cites)
            case Reasoning(text):
                yield "reasoning", text
            case Call(name):
                yield from [("tool", name), ("arguments", step.raw)]
            case Search() if client != "chat" and (upstream != "genai" or client == "genai" or step is script[0]):
                yield "searches", "+"
    yield "ending", "normal"
