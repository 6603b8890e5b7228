"""What OpenAI's two protocols have in common."""

from urllib.parse import urlsplit

from tests.support.script import Usage


def error(message, code, kind):
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def cited(step):
    """Text with a link after it for each source, and the annotations, which span those links."""
    text, annotations = step.text, []
    for source in step.cites:
        link = f"([{urlsplit(source.url).hostname}]({source.url}))"
        text += f" {link}"
        annotations.append({**vars(source), "start_index": len(text) - len(link), "end_index": len(text)})
    return text, annotations


def read_citation(note, text):
    return note["url"], note["title"], text[note["start_index"] : note["end_index"]]


def read_usage(holder, given, made):
    usage = holder.get("usage") or {}
    cached = (usage.get(f"{given}_tokens_details") or {}).get("cached_tokens", 0)
    return Usage(usage.get(f"{given}_tokens", 0), usage.get(f"{made}_tokens", 0), cached)
