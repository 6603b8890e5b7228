"""A script as Gemini 3 would send it: the signature of its reasoning is on the first call, or else on the last part."""

import json

from tests.support.script import Call, Reasoning, Search, Text, fresh_id, unpack
from tests.support.wire.sse import event, fragments

OVERFLOW = "The input token count (1100000) exceeds the maximum number of tokens allowed (1048576)."
_ERRORS = {"invalid_request_error": (400, "INVALID_ARGUMENT"), "rate_limit_error": (429, "RESOURCE_EXHAUSTED")}
FINISH_REASONS = {"end": "STOP", "calls": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}


def reply(script):
    content, usage, stop = unpack(script)
    candidate = {
        "content": {"role": "model", "parts": _parts(content)},
        "finishReason": FINISH_REASONS[stop],
        "index": 0,
    }
    if grounding := _grounding(content):
        candidate["groundingMetadata"] = grounding
    counts = {
        "promptTokenCount": usage.input,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.output - usage.reasoning,
        "thoughtsTokenCount": usage.reasoning,
        "totalTokenCount": usage.input + usage.output,
    }
    return {
        "candidates": [candidate],
        "usageMetadata": {name: count for name, count in counts.items() if count},
        "modelVersion": "scripted",
        "responseId": fresh_id("response"),
    }


def stream(script):
    whole = reply(script)
    [candidate] = whole["candidates"]
    head = {"modelVersion": whole["modelVersion"], "responseId": whole["responseId"]}
    last = {"text": ""}
    yield event(
        {"usageMetadata": {"promptTokenCount": whole["usageMetadata"].get("promptTokenCount")}} | head, named=False
    )
    for part in candidate["content"]["parts"]:
        pieces = [part]
        if "text" in part:
            unsigned = dict(part)
            if "thoughtSignature" in part:
                last["thoughtSignature"] = unsigned.pop("thoughtSignature")
            pieces = [unsigned | {"text": piece} for piece in fragments(part["text"])]
        for piece in pieces:
            yield event(_chunk(piece) | head, named=False)
    # As in the other dialects, the last three events say nothing more.
    yield event(_chunk({"text": ""}) | head, named=False)
    yield event(_chunk(last) | head, named=False)
    yield event(whole | _chunk({"text": ""}, candidate), named=False)


def _chunk(part, candidate=None):
    return {"candidates": [(candidate or {"index": 0}) | {"content": {"role": "model", "parts": [part]}}]}


def _parts(content):
    parts, signature = [], None
    for step in content:
        match step:
            case Text(text):
                parts.append({"text": text})
            case Reasoning(text):
                parts += [{"text": text, "thought": True}] if text else []
                signature = step.signature
            case Call():
                parts.append({"functionCall": {"id": step.id, "name": step.name, "args": json.loads(step.raw or "{}")}})
    calls = [part for part in parts if "functionCall" in part]
    if signature and not calls and (not parts or "thought" in parts[-1]):
        parts.append({"text": ""})
    if signature:
        (calls[0] if calls else parts[-1])["thoughtSignature"] = signature
    return parts


def _grounding(content):
    searches = [step for step in content if isinstance(step, Search)]
    texts = [step for step in content if isinstance(step, Text)]
    listed = [source for search in searches for source in search.sources] + [s for text in texts for s in text.cites]
    pages = {source.url: source.title for source in listed}
    places = {url: place for place, url in enumerate(pages)}
    supports, start = [], 0
    for step in texts:
        end = start + len(step.text.encode())
        if step.cites:
            segment = {"startIndex": start, "endIndex": end, "text": step.text}
            supports.append({"segment": segment, "groundingChunkIndices": [places[each.url] for each in step.cites]})
        start = end
    lists = {
        "webSearchQueries": [search.query for search in searches],
        "groundingChunks": [{"web": {"uri": url, "title": title}} for url, title in pages.items()],
        "groundingSupports": supports,
    }
    return {key: entries for key, entries in lists.items() if entries}


def error(message, code, kind):
    status, name = _ERRORS.get(kind, (500, "INTERNAL"))
    return {"error": {"code": status, "message": message, "status": name}}
