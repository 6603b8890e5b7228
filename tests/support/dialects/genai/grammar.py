"""What makes a reply from Gemini well-formed: the SDK's types, and the only framing that Gemini CLI can read."""

import json

from google.genai import types

from tests.support.dialects.checks import assert_portable_ids

NAMED_EVENTS = False
REFUSAL_STATUS = 400
ERROR_TYPE = None


class REPLY:
    """The SDK's model takes its enums and bytes only from JSON text, and forbids any field that it does not know."""

    @staticmethod
    def model_validate(reply, strict):
        return types.GenerateContentResponse.model_validate_json(json.dumps(reply), strict=strict)


def check_ending(events, stream, failed):
    assert b"\nevent:" not in b"\n" + stream
    assert b"data: [DONE]\n" not in stream
    assert b'data: {"error"' not in stream, "an error is bare JSON"
    endings = [event for event in events if "error" in event or "promptFeedback" in event or _is_finished(event)]
    assert len(endings) == 1
    assert ("error" in events[-1]) == failed


def _is_finished(event):
    return any(each.get("finishReason") and not each.get("index") for each in event.get("candidates") or [])


def check_success(events, whole):
    assert whole.get("promptFeedback") or whole["candidates"][0]["finishReason"]


def check_events(events):
    chunks = [event for event in events if event and "error" not in event]
    for chunk in chunks:
        REPLY.model_validate(chunk, strict=True)
    parts = [part for chunk in chunks for part in chunk["candidates"][0]["content"]["parts"]]
    assert len(parts) >= len(chunks), "the SDK's chat forgets a turn in which a chunk has no part"
    assert_portable_ids([part["functionCall"]["id"] for part in parts if "functionCall" in part])
