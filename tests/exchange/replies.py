"""What a client finds in a reply of any protocol, streamed or not."""

import json

from tests.exchange.spelling import assistant, of_type
from tests.support import requests
from tests.support.script import Call, Search, Source

STOPS = {
    "end": ("end_turn", "stop", "completed"),
    "calls": ("tool_use", "tool_calls"),
    "length": ("max_tokens", "max_output_tokens", "length"),
    "pause": ("pause_turn", "max_messages"),
}


class Reply:
    def __init__(self, protocol, whole):
        self.protocol, self.whole = protocol, whole

    @classmethod
    def folded(cls, protocol, events):
        return cls(protocol, {"messages": _message, "responses": _response, "chat": _completion}[protocol](events))

    @property
    def entries(self):
        """What the client appends to its history."""
        if self.protocol == "responses":
            return self.whole["output"]
        return [
            assistant(self.whole["content"]) if self.protocol == "messages" else self.whole["choices"][0]["message"]
        ]

    @property
    def text(self):
        if self.protocol == "chat":
            return self.entries[0].get("content") or ""
        return "".join(part["text"] for kind in ("text", "output_text") for part in of_type(self.entries, kind))

    @property
    def calls(self):
        custom = [call for call in self.entries[0].get("tool_calls") or [] if "custom" in call] if self.entries else []
        found = [Call(call["custom"]["name"], call["custom"]["input"], call["id"], kind="custom") for call in custom]
        return requests.calls({"messages": self.entries}) + found

    @property
    def searches(self):
        """Each search, with the URLs of its sources, or the error in their place. Chat shows none."""
        found = []
        for item in of_type(self.entries, "web_search_call"):
            urls = [source["url"] for source in item["action"].get("sources", [])]
            found.append(Search(item["action"].get("query"), "failed" if item["status"] == "failed" else urls))
        blocks = self.whole.get("content", [])
        for use, result in zip(blocks, [*blocks[1:], {}], strict=False):
            if use["type"] == "server_tool_use":
                assert result.get("tool_use_id") == use["id"], "a search is directly followed by its result"
                pages = result["content"]
                found.append(Search(use["input"].get("query"), "failed" if isinstance(pages, dict) else _urls(pages)))
        return found

    @property
    def cited(self):
        notes = of_type(self.entries, "url_citation") + of_type(self.entries, "web_search_result_location")
        return [Source(cited["url"], cited["title"]) for cited in (note.get("url_citation", note) for note in notes)]

    @property
    def stop(self):
        whole = self.whole
        if self.protocol == "responses":
            reason = (whole.get("incomplete_details") or {}).get("reason") or (
                "tool_use" if self.calls else "completed"
            )
        else:
            reason = whole.get("stop_reason") or whole["choices"][0]["finish_reason"]
        return next((stop for stop, spellings in STOPS.items() if reason in spellings), reason)

    @property
    def tokens(self):
        """The whole prompt, and the output."""
        usage = self.whole["usage"]
        if self.protocol == "chat":
            return usage["prompt_tokens"], usage["completion_tokens"]
        return usage["input_tokens"] + usage.get("cache_read_input_tokens", 0), usage["output_tokens"]


def _urls(pages):
    return [page["url"] for page in pages]


def _message(events):
    assert events[-1]["type"] == "message_stop", events[-1]
    message, inputs = {}, {}
    for event in events:
        match event:
            case {"type": "message_start"}:
                message = event["message"]
            case {"type": "content_block_start"}:
                message["content"].append(event["content_block"])
            case {"delta": {"partial_json": piece}, "index": index}:
                inputs[index] = inputs.get(index, "") + piece
            case {"delta": {"citation": citation}, "index": index}:
                message["content"][index].setdefault("citations", []).append(citation)
            case {"type": "content_block_delta", "delta": delta, "index": index}:
                [key] = delta.keys() - {"type"}
                message["content"][index][key] += delta[key]
            case {"type": "message_delta"}:
                message |= event["delta"] | {"usage": message["usage"] | event["usage"]}
    for index, arguments in inputs.items():
        message["content"][index]["input"] = json.loads(arguments or "{}")
    return message


def _response(events):
    assert events[-1]["type"] in ("response.completed", "response.incomplete"), events[-1]
    assert sum(event["type"] == "response.created" for event in events) == 1
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    assert events[-1]["response"]["output"] == done
    return events[-1]["response"]


def _completion(chunks):
    message, reasons, calls = {}, [], {}
    for choice in (choice for chunk in chunks for choice in chunk["choices"]):
        reasons += filter(None, [choice.get("finish_reason")])
        for fragment in choice["delta"].pop("tool_calls", None) or []:
            _extend(calls.setdefault(fragment.pop("index"), {}), fragment)
        _extend(message, choice["delta"])
    [reason] = reasons
    message |= {"tool_calls": list(calls.values())} if calls else {}
    return {"choices": [{"message": message, "finish_reason": reason}], "usage": chunks[-1].get("usage")}


def _extend(whole, delta):
    for key, value in delta.items():
        if isinstance(value, dict):
            _extend(whole.setdefault(key, {}), value)
        elif value is not None:
            whole[key] = whole[key] + value if key in whole and key not in ("role", "type") else value
