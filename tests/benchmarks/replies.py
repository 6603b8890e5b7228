"""No figure counts unless the client got all that the upstream said, and a proper ending."""

import json
from collections import defaultdict
from itertools import zip_longest

from tests.support.script import Call, Reasoning, Search, Text
from tests.support.wire import sse
from tests.support.wire.responses import cited


class Invalid(Exception):
    """A reply that voids its figure."""


def check(reply, order, client, upstream):
    expected = _joined(_said(order.script(), client, upstream))
    got = _joined(_in_stream(sse.parse(reply)) if order.stream else _in_json(json.loads(reply)))
    if "arguments" in got:
        got["arguments"] = json.dumps(json.loads(got["arguments"]))
    for aspect in expected | got:
        want, have = expected.get(aspect, ""), got.get(aspect, "")
        if have != want:
            at = next(index for index, (one, other) in enumerate(zip_longest(have, want)) if one != other)
            raise Invalid(
                f"{aspect} has {have[at : at + 40]!r} for {want[at : at + 40]!r} at {at}; the reply ends {reply[-200:]}"
            )


def _joined(pieces):
    aspects = defaultdict(list)
    for aspect, piece in pieces:
        if piece:
            aspects[aspect].append(piece)
    return {aspect: "".join(found) for aspect, found in aspects.items()}


def _said(script, client, upstream):
    for step in script:
        match step:
            case Text(text, cites):
                yield "text", text if upstream == "messages" else cited(step)[0]
                yield from (("citations", source.url) for source in cites)
            case Reasoning(text):
                yield "reasoning", text
            case Call(name):
                yield from [("tool", name), ("arguments", step.raw)]
            case Search() if client != "chat":
                yield "searches", "+"
    yield "ending", "normal"


def _in_stream(events):
    starts = [event for event in events if event.get("type") == "content_block_start"]
    queries = {start["index"] for start in starts if start["content_block"]["type"] == "server_tool_use"}
    for event in events:
        if event.get("index") not in queries:  # a search's query comes in the same deltas as a call's arguments
            yield from _in_event(event)


def _in_event(event):
    match event:
        case {"content_block": {"type": "tool_use", "name": name}}:
            yield "tool", name
        case {"content_block": {"type": "web_search_tool_result", "content": [_, *_]}}:
            yield "searches", "+"
        case {"type": "content_block_delta", "delta": delta}:
            yield "text", delta.get("text")
            yield "reasoning", delta.get("thinking")
            yield "citations", delta.get("citation", {}).get("url")
            yield "arguments", delta.get("partial_json")
        case {"type": "response.output_text.delta", "delta": delta}:
            yield "text", delta
        case {"type": "response.reasoning_summary_text.delta" | "response.reasoning_text.delta", "delta": delta}:
            yield "reasoning", delta
        case {"type": "response.function_call_arguments.delta", "delta": delta}:
            yield "arguments", delta
        case {"type": "response.output_text.annotation.added", "annotation": {"url": url}}:
            yield "citations", url
        case {"type": "response.output_item.done", "item": {"type": "function_call", "name": name}}:
            yield "tool", name
        case {"type": "response.output_item.done", "item": {"type": "web_search_call"}}:
            yield "searches", "+"
        case {"type": "message_stop" | "response.completed"}:
            yield "ending", "normal"
        case {"choices": [choice]}:
            yield from _in_choice(choice["delta"], choice.get("finish_reason"))


def _in_choice(message, finish_reason):
    yield "text", message.get("content")
    yield "reasoning", message.get("reasoning_content")
    for annotation in message.get("annotations") or []:
        yield "citations", annotation["url_citation"]["url"]
    for call in message.get("tool_calls") or []:
        yield from [("tool", call["function"].get("name")), ("arguments", call["function"].get("arguments"))]
    if finish_reason in ("stop", "tool_calls"):
        yield "ending", "normal"


def _in_json(reply):
    """Only text is ordered as JSON."""
    match reply:
        case {"stop_reason": "end_turn", "content": blocks}:
            yield from (("text", block["text"]) for block in blocks)
            yield "ending", "normal"
        case {"status": "completed", "output": items}:
            yield from (("text", part["text"]) for item in items for part in item["content"])
            yield "ending", "normal"
        case {"choices": [choice]}:
            yield from _in_choice(choice["message"], choice["finish_reason"])
