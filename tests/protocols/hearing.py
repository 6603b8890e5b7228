"""Asks one question through the bridge, offline, and reads the reply as its client would."""

import re
from dataclasses import is_dataclass

from tests import offline
from tests.protocols import grammar, replies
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
    body = {"model": "asked-model", "stream": stream, "messages": [{"role": "user", "content": QUESTION}]}
    options = search if isinstance(search, dict) else {}
    match client:
        case "messages":
            declared = [{"name": name, "input_schema": _SCHEMA} for name in tools]
            declared += [{"type": "web_search_20250305", "name": "web_search", **options}] * bool(search)
            body["max_tokens"] = 1000
        case "responses":
            declared = [{"type": "function", "name": name, "parameters": _SCHEMA} for name in tools]
            declared += [{"type": "web_search", **options}] * bool(search)
            body["input"] = body.pop("messages")
        case "chat":
            declared = [{"type": "function", "function": {"name": name, "parameters": _SCHEMA}} for name in tools]
            body |= {"stream_options": {"include_usage": True}} if stream else {}
            body |= {"web_search_options": options} if search else {}
    return body | ({"tools": declared} if declared else {}) | fields


def answer(frames, **options):
    """A stream in which each frame is one read. A frame is an event's JSON, or bytes that go as they are."""
    return Response([event(f, named="type" in f) if isinstance(f, dict) else f for f in frames], **options)


def attempt(client, to, *answers, stream=True, body=None, headers=None, thorough=True, **request):
    """The checked result. `to` is a profile or whole settings, and a list of frames stands for its `answer`."""
    answers = [answer(a) if isinstance(a, list) and not any(map(is_dataclass, a)) else a for a in answers]
    result = offline.run(client, body or question(client, stream, **request), to, *answers, headers=headers)
    assert result.error != "internal_error"
    if result.error != "upstream_error":
        assert not PYTHONS_WORDS.search(result.report.message or "")
    grammar.check(client, result, thorough and all(sent.protocol != client for sent in result.sent))
    return result


def hear(client, to, *answers, **options):
    return understand(client, attempt(client, to, *answers, **options))


def understand(client, result):
    if result.status != 200:
        reply = replies.Reply(error=result.json["error"]["message"])
    elif "event-stream" in result.headers["content-type"]:
        reply = replies.read_stream(client, result.events)
    else:
        reply = replies.read(client, result.json)
    reply.result = result
    return reply


def next_turn(client, reply):
    """The request that carries `reply` back, with a result for each of its calls."""
    body = question(client)
    match client:
        case "messages":
            results = [{"type": "tool_result", "tool_use_id": id, "content": "Done."} for id in reply.ids]
            body["messages"].append({"role": "assistant", "content": reply.whole["content"]})
            body["messages"].append({"role": "user", "content": [*results, {"type": "text", "text": "And?"}]})
        case "responses":
            results = [{"type": "function_call_output", "call_id": id, "output": "Done."} for id in reply.ids]
            body["input"] += [*reply.whole["output"], *results, {"role": "user", "content": "And?"}]
        case "chat":
            results = [{"role": "tool", "tool_call_id": id, "content": "Done."} for id in reply.ids]
            body["messages"] += [reply.whole["choices"][0]["message"], *results, {"role": "user", "content": "And?"}]
    return body
