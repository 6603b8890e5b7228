"""Server-sent events, written and read."""

import json


def event(data, named=True):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False, separators=(',', ':'))}\n\n".encode()


def parse(stream):
    """The JSON of each event in a stream's bytes, without `[DONE]`. Gemini's error has no `data:` before it."""
    lines = [line for line in stream.splitlines() if line.startswith((b"data:", b'{"error"'))]
    payloads = [line.removeprefix(b"data:").strip() for line in lines]
    return [json.loads(payload) for payload in payloads if payload != b"[DONE]"]


def fragments(text, size=12):
    """Text in the small pieces that a model produces."""
    return [text[start : start + size] for start in range(0, len(text), size)]
