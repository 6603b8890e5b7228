"""What makes a reply of OpenAI Responses well-formed: the SDK's types, in the order that its accumulator needs."""

import openai.types.responses

from tests.support.dialects.checks import assert_one_ending, assert_portable_ids, models_by_type
from tests.support.dialects.responses.replies import CALL_ITEMS

REPLY = openai.types.responses.Response
NAMED_EVENTS = True
REFUSAL_STATUS = 400
ERROR_TYPE = None


def check_ending(events, stream, failed):
    endings = ("response.completed", "response.incomplete", "response.failed", "response.done")
    assert_one_ending(events, endings, "response.failed", failed)


def check_success(events, response):
    if not events:
        return
    assert events[-1]["type"] in ("response.completed", "response.incomplete"), events[-1]
    assert sum(event["type"] == "response.created" for event in events) == 1
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    assert events[-1]["response"]["output"] == done


def check_events(events):
    assert events[0]["type"] == "response.created"
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert len({event["response"]["id"] for event in events if "response" in event}) == 1
    added, done, said = [], {}, {}
    for event in events:
        kind, index = event["type"], event.get("output_index")
        if kind != "response.failed":  # Codex acts on codes that the SDK does not list
            models_by_type(openai.types.responses.ResponseStreamEvent)[kind].model_validate(event, strict=True)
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

    assert_portable_ids([item["call_id"] for item in added if item["type"] in CALL_ITEMS])
    assert len({item["id"] for item in added}) == len(added)
    final = events[-1]["response"]
    if final["status"] != "failed":
        assert [item for item in final["output"] if item.get("status") != "incomplete"] == list(done.values())
        assert len(final["output"]) == len(added)
        assert final["status"] == "incomplete" or len(done) == len(added)
