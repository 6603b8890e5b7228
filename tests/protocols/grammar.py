"""What makes a reply well-formed. The types are the official SDKs', and the order is what their accumulators need."""

import json
import re
from functools import cache
from itertools import pairwise
from typing import get_args

import anthropic.types
import openai.types.chat
import openai.types.responses

from tests.protocols.replies import CALL_ITEMS, TERMINAL

_EVENT = re.compile(rb"(?:event: ([^\r\n]*)\n)?data: ([^\r\n]*)\n\n")
_CALL_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


def check(protocol, result, thorough):
    """Unless `thorough`, only the framing and the ending: a same-protocol route passes the upstream's oddities on."""
    if result.status != 200:
        _check_error(protocol, result)
    elif "event-stream" in result.headers["content-type"]:
        events = _check_framing(result.body, named=thorough and protocol != "chat")
        _check_ending(protocol, events, result)
        if thorough:
            {"messages": _check_messages, "responses": _check_responses, "chat": _check_chat}[protocol](events)
    else:
        assert result.error is None
        assert isinstance(result.json, dict)
        if thorough:
            _REPLIES[protocol].model_validate(result.json, strict=True)


_REPLIES = {
    "messages": anthropic.types.Message,
    "responses": openai.types.responses.Response,
    "chat": openai.types.chat.ChatCompletion,
}


def _check_error(protocol, result):
    assert 400 <= result.status < 600
    assert result.headers["x-toolbridge-error"] == result.error
    assert isinstance(result.json["error"]["message"], str)
    assert result.json["error"]["message"]
    assert protocol != "messages" or result.json["type"] == "error"


def _check_framing(body, named):
    found = list(_EVENT.finditer(body))
    assert b"".join(match[0] for match in found) == body
    events = [(match[1], json.loads(match[2])) for match in found if match[2] != b"[DONE]"]
    assert all(name.decode() == event["type"] if name else not named for name, event in events)
    return [event for _, event in events]


def _check_ending(protocol, events, result):
    """One ending, last of all, and a failure exactly when the bridge reports one."""
    if protocol == "chat":
        assert result.body.count(b"\ndata: [DONE]\n") == (result.error is None)
        assert result.body.endswith(b"data: [DONE]\n\n") or events[-1]["error"]["message"]
        assert not any(event.get("error") for event in events[:-1])
        return
    failure = "error" if protocol == "messages" else "response.failed"
    endings = ("message_stop", "error") if protocol == "messages" else (*TERMINAL, "response.done")
    assert [event for event in events if event.get("type") in endings] == events[-1:]
    assert (events[-1]["type"] == failure) == (result.error is not None)


@cache
def _models(union):
    members = get_args(get_args(union)[0])
    return {kind: model for model in members for kind in get_args(model.model_fields["type"].annotation)}


def _check_messages(events):
    assert events[0]["type"] == "message_start"
    blocks, current, arguments = [], None, ""
    for event in events[1:]:
        kind = event["type"]
        if kind not in ("ping", "error"):
            _models(anthropic.types.RawMessageStreamEvent)[kind].model_validate(event, strict=True)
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

    _check_ids([block["id"] for block in blocks if block["type"] == "tool_use"])
    for block, after in pairwise(blocks):
        if block["type"] == "server_tool_use":
            assert re.fullmatch(r"srvtoolu_[A-Za-z0-9_]+", block["id"])
            assert after["tool_use_id"] == block["id"]
    if events[-1]["type"] == "message_stop":
        kinds = [event["type"] for event in events]
        assert kinds.index("message_delta") == len(events) - 2
        if events[-2]["delta"]["stop_reason"] not in ("max_tokens", "refusal"):
            assert kinds.count("content_block_stop") == len(blocks)


_EXTENDS = {
    "text_delta": ["text"],
    "citations_delta": ["text"],
    "thinking_delta": ["thinking"],
    "signature_delta": ["thinking"],
    "input_json_delta": ["tool_use", "server_tool_use"],
}


def _check_responses(events):
    assert events[0]["type"] == "response.created"
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert len({event["response"]["id"] for event in events if "response" in event}) == 1
    added, done, said = [], {}, {}
    for event in events:
        kind, index = event["type"], event.get("output_index")
        if kind != "response.failed":  # Codex acts on codes that the SDK does not list
            _models(openai.types.responses.ResponseStreamEvent)[kind].model_validate(event, strict=True)
        if kind == "response.output_item.added":
            assert index == len(added)
            added.append(event["item"])
        elif index is not None:
            assert index not in done
            assert (event.get("item_id") or event["item"]["id"]) == added[index]["id"]
            said[index] = said.get(index, "") + event.get("delta", "")
            if kind == "response.output_item.done":
                item = done[index] = event["item"]
                texts = [part["text"] for part in item.get("content") or item.get("summary") or []]
                if item["type"] != "tool_search_call":
                    assert said[index] == item.get("arguments", item.get("input", "".join(texts)))

    _check_ids([item["call_id"] for item in added if item["type"] in CALL_ITEMS])
    assert len({item["id"] for item in added}) == len(added)
    final = events[-1]["response"]
    if final["status"] != "failed":
        assert [item for item in final["output"] if item.get("status") != "incomplete"] == list(done.values())
        assert len(final["output"]) == len(added)
        assert final["status"] == "incomplete" or len(done) == len(added)


def _check_chat(events):
    chunks = [event for event in events if "error" not in event]
    for chunk in chunks:
        openai.types.chat.ChatCompletionChunk.model_validate(chunk, strict=True)
    assert len({chunk["id"] for chunk in chunks}) == 1
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    assert [choice["delta"].get("role") for choice in choices] == ["assistant"] + [None] * (len(choices) - 1)
    assert [choice for choice in choices if choice["finish_reason"]] == (choices[-1:] if chunks == events else [])
    ids = []
    for fragment in (fragment for choice in choices for fragment in choice["delta"].get("tool_calls", [])):
        if "id" in fragment:
            assert fragment["function"]["name"]
            ids.append(fragment["id"])
        assert fragment["index"] == len(ids) - 1
    _check_ids(ids)


def _check_ids(ids):
    assert len(set(ids)) == len(ids)
    assert all(map(_CALL_ID.fullmatch, ids))
