"""What a client finds in a reply from Gemini."""

import json

from tests.support.dialects.genai.scripted import FINISH_REASONS
from tests.support.dialects.reply import Found, stop_word
from tests.support.script import Call, Usage

CONTENT = "candidates"


def read(whole, reply):
    for candidate in whole["candidates"][:1]:
        parts = _parts(candidate)
        reply.entries = [{"role": "model", "parts": parts}] if parts else []
        reply.text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        reply.reasoning = "".join(part.get("text", "") for part in parts if part.get("thought"))
        reply.signatures = [part["thoughtSignature"] for part in parts if "thoughtSignature" in part]
        made = [part["functionCall"] for part in parts if "functionCall" in part]
        reply.calls = [Call(call.get("name"), call.get("args", {}), call.get("id")) for call in made]
        reply.stop = stop_word(candidate.get("finishReason"), FINISH_REASONS)
        if reply.stop == "end" and reply.calls:
            reply.stop = "calls"
        _read_grounding(candidate.get("groundingMetadata") or {}, reply)
    counts = whole.get("usageMetadata") or {}
    output = counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0)
    reply.usage = Usage(counts.get("promptTokenCount", 0), output, counts.get("cachedContentTokenCount", 0))


def _parts(candidate):
    return (candidate.get("content") or {}).get("parts") or []


def _read_grounding(grounding, reply):
    """Nothing says which query found which page, so every search has them all."""
    pages = [chunk["web"] for chunk in grounding.get("groundingChunks", [])]
    reply.found = [Found(query, [page["uri"] for page in pages]) for query in grounding.get("webSearchQueries", [])]
    text = reply.text.encode()
    for support in grounding.get("groundingSupports", []):
        segment = support["segment"]
        span = text[segment.get("startIndex", 0) : segment["endIndex"]].decode()
        reply.citations += [(pages[n]["uri"], pages[n].get("title"), span) for n in support["groundingChunkIndices"]]


def join(events):
    """A call is whole when it arrives, so none is ever unfinished."""
    whole, candidate, parts = {}, {}, []
    for event in events:
        whole |= event
        for each in (event.get("candidates") or [])[:1]:
            candidate |= each
            for part in _parts(each):
                _extend(parts, part)
    return whole | {"candidates": [candidate | {"content": {"role": "model", "parts": parts}}]}, []


def _extend(parts, part):
    is_piece = "text" in part and "thoughtSignature" not in part
    if is_piece and parts and parts[-1].keys() == part.keys():
        parts[-1] = part | {"text": parts[-1]["text"] + part["text"]}
    elif part != {"text": ""}:
        parts.append(part)


def pieces(events):
    for candidate in (candidate for event in events for candidate in event.get("candidates") or []):
        for part in _parts(candidate):
            yield "reasoning" if part.get("thought") else "text", part.get("text")
            if "functionCall" in part:
                yield "tool", part["functionCall"]["name"]
                yield "arguments", json.dumps(part["functionCall"].get("args", {}))
        grounding = candidate.get("groundingMetadata") or {}
        yield "searches", "+" * len(grounding.get("webSearchQueries", []))
        for support in grounding.get("groundingSupports", []):
            for place in support["groundingChunkIndices"]:
                yield "citations", grounding["groundingChunks"][place]["web"]["uri"]
        if candidate.get("finishReason"):
            yield "ending", "normal" if candidate["finishReason"] == "STOP" else "early"
