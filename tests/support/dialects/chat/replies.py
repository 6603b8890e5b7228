"""What a client finds in a reply of Chat Completions."""

from tests.support.dialects.chat.scripted import FINISH_REASONS
from tests.support.dialects.openai_shared import read_citation, read_usage
from tests.support.dialects.reply import parsed, stop_word
from tests.support.script import Call

CONTENT = "choices"


def read(completion, reply):
    for choice in completion["choices"][:1]:
        message = choice["message"]
        reply.entries = [message]
        reply.stop = stop_word(choice.get("finish_reason"), FINISH_REASONS)
        reply.text = (message.get("content") or "") + (message.get("refusal") or "")
        reply.reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        reply.signatures = [detail["data"] for detail in message.get("reasoning_details") or [] if "data" in detail]
        reply.citations = [read_citation(note["url_citation"], reply.text) for note in message.get("annotations") or []]
        for call in map(_call, message.get("tool_calls") or []):
            # Chat marks no call as finished. Only the finish reason, or whole JSON before a limit, shows it.
            if reply.stop in ("calls", "end") or (reply.stop and isinstance(call.arguments, dict)):
                reply.calls.append(call)
    reply.usage = read_usage(completion, "prompt", "completion")


def _call(call):
    if call.get("custom"):
        return Call(call["custom"]["name"], call["custom"]["input"], call["id"], kind="custom")
    return Call(call["function"].get("name"), parsed(call["function"].get("arguments")), call.get("id"))


def join(events):
    completion, choices = {}, {}
    for event in events:
        completion |= {key: value for key, value in event.items() if value}
        for choice in event.get("choices") or []:
            index = choice.get("index", 0)
            whole = choices.setdefault(index, {"index": index, "message": {"content": None}})
            whole["finish_reason"] = whole.get("finish_reason") or choice.get("finish_reason")
            _extend(whole["message"], choice.get("delta") or {})
    for choice in choices.values():
        for call in choice["message"].get("tool_calls") or []:
            del call["index"]
        if "error" in completion:
            choice["finish_reason"] = None
    return completion | {"object": "chat.completion", "choices": list(choices.values())}, []


def _extend(whole, delta):
    for key, value in delta.items():
        if key == "tool_calls" and value:
            calls = whole[key] = whole.get(key) or []
            for fragment in value:
                calls += [{}] * (fragment["index"] == len(calls))
                _extend(calls[fragment["index"]], fragment)
        elif isinstance(value, dict):
            _extend(whole.setdefault(key, {}), value)
        elif whole.get(key) is None or key in ("index", "type", "role"):
            whole[key] = value
        elif value:
            whole[key] = whole[key] + value


def pieces(events):
    for choice in (choice for event in events for choice in event.get("choices") or []):
        delta = choice.get("delta") or {}
        yield "text", delta.get("content")
        yield "reasoning", delta.get("reasoning_content")
        for annotation in delta.get("annotations") or []:
            yield "citations", annotation["url_citation"]["url"]
        for call in delta.get("tool_calls") or []:
            yield "tool", call["function"].get("name")
            yield "arguments", call["function"].get("arguments")
        if choice.get("finish_reason") in ("stop", "tool_calls"):
            yield "ending", "normal"
        elif choice.get("finish_reason"):
            yield "ending", "early"
