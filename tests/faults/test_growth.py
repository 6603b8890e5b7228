"""Work grows no faster than the input, and what is held for one reply has an end."""

import sys
import tracemalloc
from itertools import count

import pytest

from tests import offline
from tests.exchange import spelling
from tests.faults.client import PAIRS, question
from tests.faults.servers import halves
from tests.support.script import Call
from tests.support.wire.sse import event
from toolbridge.exchange.commands import Head, SendUpstream
from toolbridge.model.limits import MAX_OUTPUT, MB

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}


def declare(client, name):
    return spelling.function(client, name, SCHEMA)


def call_and_result(client, id, text):
    call = Call("read", {}, id)
    return spelling.calls(client, call) + spelling.results(client, (call, text))


def with_history(client, entries):
    body = question(client, "any", tools=[declare(client, "read")])
    body[spelling.HISTORY[client]] += entries
    return body


def tools(client, size):
    return question(client, "any", tools=[declare(client, f"tool_{n}") for n in range(size)])


def clashing_tools(client, size):
    return question(client, "any", tools=[declare(client, f"{'long.' * 30}{n}") for n in range(size)])


def history(client, size):
    return with_history(client, [each for n in range(size) for each in call_and_result(client, f"c{n}", "x" * 999)])


def history_with_one_id(client, size):
    return with_history(client, call_and_result(client, "call_0", "x") * size)


def history_of_one_role(client, size):
    return with_history(client, [{"role": "user", "content": "More."}] * size)


SHAPES = [tools, clashing_tools, history, history_with_one_id, history_of_one_role]


def calls_made(client, body, profile):
    """Function calls are counted in place of seconds, which a busy machine would stretch."""
    exchange, calls = offline.start(client, body, profile), count()
    sys.setprofile(lambda *_: next(calls))
    try:
        commands = exchange.start(0)
    finally:
        sys.setprofile(None)
    assert isinstance(commands[0], SendUpstream), commands
    return next(calls)


@pytest.mark.parametrize(("client", "profile"), [*PAIRS, ("messages", "mistral"), ("messages", "kimi")])
@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_request_is_at_most_ten_times_the_work(client, profile, shape):
    sizes = (12, 120) if profile == "kimi" else (30, 300)  # it takes 128 tools
    small, large = (calls_made(client, shape(client, size), profile) for size in sizes)
    assert large < 11 * small


BIG = "x" * MB
ENDLESS = {
    "signature": ("messages", {"type": "signature_delta", "signature": BIG}),
    "citations": (
        "messages",
        {"type": "citations_delta", "citation": {"type": "char_location", "cited_text": BIG}},
    ),
    "unknown-delta": ("messages", {"type": "new_delta", "new": BIG}),
    "redacted-thinking": ("messages", {"type": "redacted_thinking", "data": BIG}),
    "unknown-block": ("messages", {"type": "new_block", "new": BIG}),
    "encrypted-reasoning": ("responses", {"type": "reasoning", "summary": [], "encrypted_content": BIG}),
    "search": ("responses", {"type": "web_search_call", "action": {"type": "search", "query": BIG}}),
    "unknown-item": ("responses", {"type": "new_item", "new": BIG}),
    "extra-content": ("chat", {"extra_content": {"google": {"thought_signature": BIG}}}),
    "unknown-field": ("chat", {"new": BIG}),
}


def repeated(protocol, part, index):
    if protocol == "chat":
        return event({"id": "chatcmpl-1", "choices": [{"index": 0, "delta": part}]}, named=False)
    if protocol == "responses":
        item = {"id": f"item_{index}", "status": "completed", **part}
        return event({"type": "response.output_item.done", "output_index": index, "item": item})
    if part["type"].endswith("_delta"):
        return event({"type": "content_block_delta", "index": 0, "delta": part})
    start = event({"type": "content_block_start", "index": index, "content_block": part})
    return start + event({"type": "content_block_stop", "index": index})


@pytest.mark.parametrize(("protocol", "part"), ENDLESS.values(), ids=ENDLESS)
@pytest.mark.parametrize("native", [True, False], ids=["native", "foreign"])
def test_a_reply_of_opaque_parts_without_end_is_not_held_without_end(protocol, part, native):
    client = protocol if native else {"messages": "responses"}.get(protocol, "messages")
    exchange = offline.start(client, question(client, "any", stream=False), protocol)
    exchange.start(0)
    exchange.receive(0, Head(200, {}), 0)
    exchange.receive(0, b"".join(halves(protocol)[0]), 0)
    tracemalloc.start()
    try:
        for index in range(1, 4 * MAX_OUTPUT // MB):
            if not exchange.done:
                exchange.receive(0, repeated(protocol, part, index), 0)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert exchange.report.error == "reply_too_large" or (exchange.report.error, held < MAX_OUTPUT) == (None, True)
