"""Asks one question through the bridge, offline, and reads the reply as its client would."""

import re
from dataclasses import is_dataclass

from tests import offline
from tests.exchange import spelling
from tests.exchange.driver import send
from tests.support import replies
from tests.support.upstream import Response
from tests.support.wire.sse import event

QUESTION = "When is high tide?"
PYTHONS_WORDS = re.compile(
    r"NoneType|'(str|int|float|bool|list|dict)'|has no attribute|unhashable|not (iterable|subscriptable)|operand|"
    r"indices|index out of|invalid literal|positional argument|codec|instance of|malformed: ('\w*'|\d+)$"
)
_SCHEMA = {"type": "object", "properties": {}}


def question(client, stream=True, *, tools=("tide", "moon", "Read"), search=None, **fields):
    """A request with functions. `search` adds hosted search: True, or the fields to give it."""
    declared = [spelling.function(client, name, _SCHEMA) for name in tools]
    options = {} if search is True else search or None
    body = spelling.request(client, spelling.user(QUESTION), tools=declared, search=options, required_limit=1000)
    if stream:
        body |= spelling.usage_in_stream(client)
    return body | {"model": "asked-model", "stream": stream} | fields


def answer(frames, **options):
    """A stream in which each frame is one read. A frame is an event's JSON, or bytes that go as they are."""
    return Response([event(f, named="type" in f) if isinstance(f, dict) else f for f in frames], **options)


def attempt(client, to, *answers, stream=True, body=None, headers=None, contract=True, thorough=True, **request):
    """The result of `send`, in which no bug of the bridge's may show. A list of frames stands for its `answer`."""
    answers = [answer(a) if isinstance(a, list) and not any(map(is_dataclass, a)) else a for a in answers]
    body = body or question(client, stream, **request)
    vendor = None
    if "\n" not in to:
        vendor, to = to, offline.settings(to)
    result = send(
        client, body, to, *answers, headers=headers, vendor=vendor, contract=contract, thorough=thorough
    ).result
    assert result.error != "internal_error"
    if result.error != "upstream_error":
        assert not PYTHONS_WORDS.search(result.report.message or "")
    return result


def hear(client, to, *answers, **options):
    return replies.read_result(client, attempt(client, to, *answers, **options))


def next_turn(client, reply):
    """The request that carries `reply` back, with a result for each of its calls."""
    body = question(client)
    results = [(call, "Done.") for call in reply.calls]
    body[spelling.HISTORY[client]] += reply.entries + spelling.follow_up(client, "And?", *results)
    return body
