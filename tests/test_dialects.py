"""Each dialect agrees with itself, and the checks that `send` makes can fail."""

import json

import pytest

from tests.benchmarks import replies as benchmark
from tests.benchmarks.bodies import is_whole, request_body
from tests.benchmarks.orders import Order
from tests.exchange import spelling
from tests.exchange.driver import send
from tests.support import grammar, replies, requests, wire
from tests.support.dialects import PROTOCOLS
from tests.support.script import Call, Reasoning, Text, Usage
from tests.support.wire import sse

pytestmark = pytest.mark.parametrize("protocol", PROTOCOLS)

READ = Call("read", {"path": "a"}, "call_1")


def test_a_dialect_reads_the_request_that_it_spells(protocol):
    body = spelling.request(protocol, spelling.round_trip(protocol, READ), tools=["read"])
    assert wire.protocol_at(wire.path_for(protocol, body)) == protocol
    assert requests.schema(requests.tools(body)["read"]) == spelling.SCHEMA
    assert (requests.calls(body), requests.results(body)) == ([READ], {READ.id: "Result 0."})


def test_a_dialect_reads_the_reply_that_it_spells_streamed_or_not(protocol):
    script = [Reasoning("Hm."), Text("Reading."), READ, Usage(90, 7, cached=60)]
    reply = replies.read(protocol, wire.reply(protocol, script))
    assert (reply.reasoning, reply.text, reply.calls, reply.stop) == ("Hm.", "Reading.", [READ], "calls")
    assert reply.usage == script[-1]
    assert replies.read_stream(protocol, sse.parse(b"".join(wire.stream(protocol, script)))) == reply


def test_send_fails_on_a_request_that_the_vendor_would_reject(protocol):
    with pytest.raises(AssertionError, match="is repeated"):
        send(protocol, spelling.request(protocol, tools=["read", "read"]), protocol, Text("Hi."))


def test_a_stream_that_goes_on_after_its_ending_breaks_the_grammar(protocol):
    result = send(protocol, spelling.request(protocol, stream=True), protocol).result
    result.body *= 2
    with pytest.raises(AssertionError):
        grammar.check(protocol, result, thorough=False)


@pytest.mark.parametrize("kind", ["text", "arguments", "reasoning", "search"])
def test_the_benchmark_accepts_a_whole_stream_and_no_stream_that_lost_a_delta(protocol, kind):
    order = Order(kind, deltas=60)
    events = wire.stream(protocol, order.script())
    benchmark.check(b"".join(events), order, protocol, protocol)
    del events[next(number for number, event in enumerate(events) if b"w00030" in event)]
    with pytest.raises(benchmark.Invalid):
        benchmark.check(b"".join(events), order, protocol, protocol)


def test_the_benchmark_accepts_a_whole_json_reply_and_no_other(protocol):
    order = Order(stream=False)
    benchmark.check(json.dumps(wire.reply(protocol, order.script())), order, protocol, protocol)
    with pytest.raises(benchmark.Invalid):
        benchmark.check(json.dumps(wire.reply(protocol, [Text("Other.")])), order, protocol, protocol)


def test_the_benchmarks_request_holds_all_that_was_ordered(protocol):
    order = Order(tools=2, calls=3, images=1)
    assert is_whole(request_body(protocol, "any", order), order)
