"""What a client finds in a reply of Anthropic Messages."""

from contextlib import suppress

import jiter

from tests.support.dialects.messages.scripted import STOP_REASONS
from tests.support.dialects.reply import Found, stop_word
from tests.support.script import Call, Usage

CONTENT = "content"


def read(message, reply):
    """Fill in `reply` from the JSON form of a reply."""
    reply.entries = [{"role": "assistant", "content": message["content"]}]
    reply.kinds = [block["type"] for block in message["content"]]
    queries = {}
    for block in message["content"]:
        match block:
            case {"type": "text"}:
                reply.text += block["text"]
                reply.citations += [(c["url"], c["title"], c["cited_text"]) for c in block.get("citations") or []]
            case {"type": "thinking"}:
                reply.reasoning += block["thinking"]
                reply.signatures.append(block.get("signature"))
            case {"type": "tool_use"}:
                reply.calls.append(Call(block["name"], block["input"], block["id"]))
            case {"type": "server_tool_use"}:
                queries[block["id"]] = block["input"].get("query")
            case {"type": "web_search_tool_result", "content": {"error_code": code}}:
                reply.found.append(Found(queries.get(block["tool_use_id"]), [], code))
            case {"type": "web_search_tool_result", "content": pages}:
                reply.found.append(Found(queries.get(block["tool_use_id"]), [page["url"] for page in pages]))
    reply.stop = stop_word(message.get("stop_reason"), STOP_REASONS)
    usage = message.get("usage") or {}
    prompt = [usage.get(f"{kind}input_tokens") or 0 for kind in ("cache_read_", "cache_creation_", "")]
    reply.usage = Usage(sum(prompt), usage.get("output_tokens", 0), prompt[0])


def join(events):
    """The JSON form of a stream, which may have been cut, and the ids of the calls that it left unfinished."""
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


def pieces(events):
    """What each delta shows, as pairs of an aspect and a piece of text. Another protocol's events show nothing."""
    searches = set()  # a search's query comes in the same deltas as a call's arguments
    for event in events:
        match event:
            case {"content_block": {"type": "server_tool_use"}, "index": index}:
                searches.add(index)
            case {"content_block": {"type": "tool_use", "name": name}}:
                yield "tool", name
            case {"content_block": {"type": "web_search_tool_result", "content": [_, *_]}}:
                yield "searches", "+"
            case {"type": "content_block_delta", "delta": delta, "index": index} if index not in searches:
                yield "text", delta.get("text")
                yield "reasoning", delta.get("thinking")
                yield "citations", delta.get("citation", {}).get("url")
                yield "arguments", delta.get("partial_json")
            case {"type": "message_stop"}:
                yield "ending", "normal"
