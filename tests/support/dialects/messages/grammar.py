"""What makes a reply of Anthropic Messages well-formed: the SDK's types, in the order that its accumulator needs."""

import json
import re
from itertools import pairwise

import anthropic.types

from tests.support.dialects.checks import assert_one_ending, assert_portable_ids, models_by_type

REPLY = anthropic.types.Message
NAMED_EVENTS = True
REFUSAL_STATUS = 424
ERROR_TYPE = "error"
_EXTENDS = {
    "text_delta": ["text"],
    "citations_delta": ["text"],
    "thinking_delta": ["thinking"],
    "signature_delta": ["thinking"],
    "input_json_delta": ["tool_use", "server_tool_use"],
}


def check_ending(events, stream, failed):
    """The stream has one ending, last of all, which is an error exactly when the exchange `failed`."""
    assert_one_ending(events, ("message_stop", "error"), "error", failed)


def check_success(events, message):
    """What holds of every reply that went well, even one that was passed through. A JSON reply has no `events`."""
    assert not events or events[-1]["type"] == "message_stop", events[-1]
    may_wait = message["stop_reason"] in ("pause_turn", "tool_use")  # the next reply can bring a search's result
    answered = [block.get("tool_use_id") for block in message["content"]]
    for block, after in pairwise([*message["content"], {}]):
        if block["type"] == "server_tool_use" and (block["id"] in answered or not may_wait):
            assert after.get("tool_use_id") == block["id"], "a search is directly followed by its result"


def check_events(events):
    """The types and the order of the events in a stream that the bridge wrote."""
    assert events[0]["type"] == "message_start"
    blocks, current, arguments = [], None, ""
    for event in events[1:]:
        kind = event["type"]
        if kind not in ("ping", "error"):
            models_by_type(anthropic.types.RawMessageStreamEvent)[kind].model_validate(event, strict=True)
        if kind == "content_block_start":
            assert current is None or current["type"] == "tool_use"  # only a cut call is left open
            assert event["index"] == len(blocks)
            blocks.append(current := event["content_block"])
            arguments = ""
        elif kind.startswith("content_block"):
            assert current is not None
            assert event["index"] == len(blocks) - 1
            if kind == "content_block_delta":
                assert current["type"] in _EXTENDS[event["delta"]["type"]]
                arguments += event["delta"].get("partial_json", "")
            else:
                assert isinstance(json.loads(arguments or "{}"), dict)
                current = None
        assert kind != "message_start"

    assert_portable_ids([block["id"] for block in blocks if block["type"] == "tool_use"])
    for block, after in pairwise(blocks):
        if block["type"] == "server_tool_use":
            assert re.fullmatch(r"srvtoolu_[A-Za-z0-9_]+", block["id"])
            assert after["tool_use_id"] == block["id"]
    if events[-1]["type"] == "message_stop":
        kinds = [event["type"] for event in events]
        assert kinds.index("message_delta") == len(events) - 2
        if events[-2]["delta"]["stop_reason"] not in ("max_tokens", "refusal"):
            assert kinds.count("content_block_stop") == len(blocks)
