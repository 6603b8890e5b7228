"""What a client would find in a reply, whichever of the three protocols it is in."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import jiter

from tests.support.script import Usage
from tests.support.wire import chat, messages, responses

TERMINAL = ("response.completed", "response.incomplete", "response.failed")
CALL_ITEMS = ("function_call", "custom_tool_call", "tool_search_call")


class Found(NamedTuple):
    """One search. Where the protocol has no error codes, `error` is "failed"."""

    query: str | None
    urls: list
    error: str | None = None


@dataclass
class Reply:
    text: str = ""
    reasoning: str = ""
    calls: list = field(default_factory=list)  # the name and arguments of each call that the client would run
    searches: list = field(default_factory=list)
    citations: list = field(default_factory=list)  # url, title, and the text that each is attached to
    stop: str | None = None  # in the words of `script.Stop`
    usage: Usage | None = None
    error: str | None = None

    ids: list = field(default_factory=list, compare=False)  # of the calls
    tokens: list = field(default_factory=list, compare=False)  # the opaque values that come with reasoning
    whole: dict = field(default_factory=dict, compare=False, repr=False)  # the reply in its JSON form
    result: object = field(default=None, compare=False, repr=False)

    @property
    def cited(self):
        return [url for url, _, _ in self.citations]

    @property
    def kinds(self):
        """The types of its blocks or items."""
        return [part["type"] for part in self.whole.get("content") or self.whole.get("output") or []]


def read(protocol, whole):
    """From a JSON reply."""
    reply = Reply(whole=whole, error=(whole.get("error") or {}).get("message"))
    if {"content", "output", "choices"} & whole.keys():
        {"messages": _read_messages, "responses": _read_responses, "chat": _read_chat}[protocol](whole, reply)
    return reply


def read_stream(protocol, events):
    """From a stream, which also tells which calls were finished."""
    whole, unfinished = {"messages": _join_messages, "responses": _join_responses, "chat": _join_chat}[protocol](events)
    reply = read(protocol, whole)
    finished = [(id, call) for id, call in zip(reply.ids, reply.calls, strict=True) if id not in unfinished]
    reply.ids, reply.calls = [id for id, _ in finished], [call for _, call in finished]
    return reply


def _parsed(arguments):
    with suppress(ValueError, TypeError):
        return json.loads(arguments)
    return arguments


def _word(reason, spellings):
    return next((word for word, spelling in spellings.items() if spelling == reason), reason)


def _read_messages(message, reply):
    queries = {}
    for block in message["content"]:
        match block:
            case {"type": "text"}:
                reply.text += block["text"]
                reply.citations += [(c["url"], c["title"], c["cited_text"]) for c in block.get("citations") or []]
            case {"type": "thinking"}:
                reply.reasoning += block["thinking"]
                reply.tokens.append(block.get("signature"))
            case {"type": "tool_use"}:
                reply.calls.append((block["name"], block["input"]))
                reply.ids.append(block["id"])
            case {"type": "server_tool_use"}:
                queries[block["id"]] = block["input"].get("query")
            case {"type": "web_search_tool_result", "content": {"error_code": code}}:
                reply.searches.append(Found(queries.get(block["tool_use_id"]), [], code))
            case {"type": "web_search_tool_result", "content": pages}:
                reply.searches.append(Found(queries.get(block["tool_use_id"]), [page["url"] for page in pages]))
    reply.stop = _word(message.get("stop_reason"), messages.STOP_REASONS)
    usage = message.get("usage") or {}
    prompt = [usage.get(f"{kind}input_tokens") or 0 for kind in ("cache_read_", "cache_creation_", "")]
    reply.usage = Usage(sum(prompt), usage.get("output_tokens", 0), prompt[0])


def _read_responses(response, reply):
    for item in response["output"]:
        match item:
            case {"type": "message"}:
                for part in item["content"]:
                    text = part.get("text") or part.get("refusal") or ""
                    reply.text += text
                    reply.citations += [_citation(note, text) for note in part.get("annotations") or []]
            case {"type": "reasoning"}:
                reply.reasoning += "\n\n".join(part["text"] for part in item["summary"])
                reply.tokens += filter(None, [item.get("encrypted_content")])
            case {"type": "web_search_call", "action": action}:
                urls = [source["url"] for source in action.get("sources") or [] if source.get("url")]
                urls += filter(None, [action.get("url")])
                reply.searches.append(
                    Found(action.get("query"), urls, "failed" if item["status"] == "failed" else None)
                )
            case {"status": "incomplete"} | {"execution": "server"}:
                pass
            case {"type": kind} if kind in CALL_ITEMS:
                arguments = item["input"] if kind == "custom_tool_call" else _parsed(item["arguments"])
                reply.calls.append((item.get("name", "tool_search"), arguments))
                reply.ids.append(item["call_id"])
    if response.get("status") == "completed":
        reply.stop = "calls" if reply.calls else "end"
    elif response.get("status") == "incomplete":
        reply.stop = _word((response.get("incomplete_details") or {}).get("reason"), responses.INCOMPLETE)
    reply.usage = _usage(response, "input", "output")


def _read_chat(completion, reply):
    for choice in completion["choices"][:1]:
        message = choice["message"]
        reply.stop = _word(choice.get("finish_reason"), chat.FINISH_REASONS)
        reply.text = (message.get("content") or "") + (message.get("refusal") or "")
        reply.reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        reply.tokens = [detail["data"] for detail in message.get("reasoning_details") or [] if "data" in detail]
        reply.citations = [_citation(note["url_citation"], reply.text) for note in message.get("annotations") or []]
        for call in message.get("tool_calls") or []:
            arguments = _parsed(call["function"].get("arguments"))
            # Chat marks no call as finished. Only the finish reason, or whole JSON before a limit, shows it.
            if reply.stop in ("calls", "end") or (reply.stop and isinstance(arguments, dict)):
                reply.calls.append((call["function"].get("name"), arguments))
                reply.ids.append(call["id"])
    reply.usage = _usage(completion, "prompt", "completion")


def _citation(note, text):
    return note["url"], note["title"], text[note["start_index"] : note["end_index"]]


def _usage(holder, given, made):
    usage = holder.get("usage") or {}
    cached = (usage.get(f"{given}_tokens_details") or {}).get("cached_tokens", 0)
    return Usage(usage.get(f"{given}_tokens", 0), usage.get(f"{made}_tokens", 0), cached)


def _join_messages(events):
    message, blocks, arguments, stopped = {}, {}, {}, set()
    for event in events:
        block = blocks.get(event.get("index"))
        match event.get("delta", {}) | {"event": event["type"]}:
            case {"event": "message_start"}:
                message = dict(event["message"])
            case {"event": "content_block_start"}:
                blocks[event["index"]] = dict(event["content_block"])
            case {"event": "content_block_stop"}:
                stopped.add(event["index"])
            case {"event": "message_delta"}:
                message |= event["delta"] | {"usage": message.get("usage", {}) | event.get("usage", {})}
            case {"event": "error"}:
                message |= {"error": event["error"], "stop_reason": None}
            case {"text": text}:
                block["text"] += text
            case {"thinking": text}:
                block["thinking"] += text
            case {"signature": signature}:
                block["signature"] = signature
            case {"citation": citation}:
                block["citations"] = [*(block.get("citations") or []), citation]
            case {"partial_json": piece}:
                arguments[event["index"]] = arguments.get(event["index"], "") + piece
    for index, text in arguments.items():
        with suppress(ValueError):  # the parser of Anthropic's SDK
            blocks[index]["input"] = jiter.from_json(text.encode(), partial_mode=True)
    unfinished = [block.get("id") for index, block in blocks.items() if index not in stopped]
    return message | {"content": list(blocks.values())}, unfinished


def _join_responses(events):
    """Codex acts on the `done` items, and the SDK on the final response."""
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    final = events[-1].get("response") or {"error": events[-1].get("error") or events[-1]}
    return final | {"output": final.get("output") or done}, []


def _join_chat(events):
    completion, choices = {}, {}
    for event in events:
        completion |= {key: value for key, value in event.items() if value}
        for choice in event.get("choices") or []:
            whole = choices.setdefault(choice["index"], {"index": choice["index"], "message": {"content": None}})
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
