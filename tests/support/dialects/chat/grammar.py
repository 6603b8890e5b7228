"""What makes a reply of Chat Completions well-formed: the SDK's types, in the order that its accumulator needs."""

from copy import deepcopy

import openai.types.chat

from tests.support.dialects.checks import assert_portable_ids

REPLY = openai.types.chat.ChatCompletion
NAMED_EVENTS = False
REFUSAL_STATUS = 400
ERROR_TYPE = None


def check_ending(events, stream, failed):
    assert stream.count(b"\ndata: [DONE]\n") == (0 if failed else 1)
    assert stream.endswith(b"data: [DONE]\n\n") or events[-1]["error"]["message"]
    assert not any(event.get("error") for event in events[:-1])


def check_success(events, completion):
    endings = [choice for chunk in events for choice in chunk["choices"] if choice.get("finish_reason")]
    assert not events or len(endings) == 1


def check_events(events):
    chunks = [event for event in events if "error" not in event]
    for chunk in chunks:
        openai.types.chat.ChatCompletionChunk.model_validate(_as_the_sdk_knows_it(chunk), strict=True)
    assert len({chunk["id"] for chunk in chunks}) == 1
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    assert [choice["delta"].get("role") for choice in choices] == ["assistant"] + [None] * (len(choices) - 1)
    assert [choice for choice in choices if choice["finish_reason"]] == (choices[-1:] if chunks == events else [])
    ids = []
    for fragment in (fragment for choice in choices for fragment in choice["delta"].get("tool_calls", [])):
        if "id" in fragment:
            assert fragment[fragment["type"]]["name"]
            ids.append(fragment["id"])
        assert fragment["index"] == len(ids) - 1
    assert_portable_ids(ids)


def _as_the_sdk_knows_it(chunk):
    """The SDK types a custom tool's call in a JSON reply, and not in a chunk. So such a call loses its `type` here."""
    if not any(choice["delta"].get("tool_calls") for choice in chunk["choices"]):
        return chunk
    chunk = deepcopy(chunk)
    for choice in chunk["choices"]:
        for fragment in choice["delta"].get("tool_calls", []):
            if fragment.get("type") == "custom":
                del fragment["type"]
    return chunk
