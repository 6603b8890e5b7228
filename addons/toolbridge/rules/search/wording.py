"""What a model or a client is told of a search, in words."""

from toolbridge.model.parts import Search, Source

NOT_SEARCHED = "[toolbridge: not searched. No search was reported for this answer, so it may be from memory.]"


def findings_text(search: Search) -> str:
    """The result of a search, as a model is given it."""
    if search.error == "max_uses_exceeded":
        return "Not run: the limit on searches is reached. Go on with what you have."
    if search.error:
        return f"The search failed: {search.findings or search.error}"
    paragraphs = []
    if search.findings:
        paragraphs.append(search.findings)
    if search.sources:
        paragraphs.append("\n".join(["Sources:", *map(_source_line, search.sources)]))
    return "\n\n".join(paragraphs) or "No sources were recorded."


def _source_line(source: Source) -> str:
    return f"- {source.title}: {source.url}" if source.title else f"- {source.url}"


def history_text(search: Search) -> str:
    """A past search, for an upstream that cannot take it as a search."""
    subject = " in ".join(search.action[key] for key in ("query", "pattern", "url") if key in search.action)
    return f"[Web search: {subject}]\n{findings_text(search)}\n\n"
