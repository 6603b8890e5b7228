"""Calls that travelled as plain functions come back to Codex in their own kinds, in a stream that the SDK accepts."""

import pytest

from tests import offline
from tests.protocols.hearing import hear, question
from tests.protocols.sdks import accumulate
from tests.support import wire
from tests.support.script import Call
from tests.support.upstream import Response

TOOLS = [
    {"type": "custom", "name": "patch"},
    {"type": "tool_search", "execution": "client"},
    {"type": "namespace", "name": "harbour", "description": "", "tools": [{"type": "function", "name": "moor"}]},
]
SCRIPT = [Call("patch", {"input": '+ "tide"\n'}), Call("tool_search", {"query": "a"}), Call("harbour__moor", {"at": 4})]


@pytest.mark.parametrize("write", [wire.stream, wire.reply], ids=["from a stream", "from json"])
def test_each_kind_is_restored_in_every_event_that_names_it(provider, stream, write):
    body = question("responses", stream) | {"tools": TOOLS}
    to = offline.settings(provider, "tool_kinds = []")
    reply = hear("responses", to, Response(write(provider, SCRIPT)), body=body)
    assert reply.called == [("patch", '+ "tide"\n'), ("tool_search", {"query": "a"}), ("moor", {"at": 4})]
    assert reply.kinds == ["custom_tool_call", "tool_search_call", "function_call"]
    if stream:
        events = reply.result.events
        assert accumulate("responses", reply.result.body) == reply
        assert [event["item"] for event in events if event["type"].endswith("item.done")] == reply.whole["output"]
        assert {event["output_index"] for event in events if "function_call_arguments" in event["type"]} == {2}
        assert [event["sequence_number"] for event in events] == sorted({event["sequence_number"] for event in events})
        assert b"harbour__moor" not in reply.result.body
