"""What a model would find in a request body of any protocol. Every dialect is asked about each of its pieces."""

from tests.support.dialects import DIALECTS

_READERS = [dialect.requests for dialect in DIALECTS.values()]


def tools(body):
    """Declarations by name, wherever they stand. A namespace's tool is `namespace.name`; a nameless one, its type."""
    declared = list(body.get("tools") or [])
    for entry in _entries(body):
        for reader in _READERS:
            declared += reader.tools_loaded_by(entry)
    found = {}
    for tool in declared:
        named = _first(reader.declared_by(tool) for reader in _READERS)
        found |= {tool.get("name") or tool["type"]: tool} if named is None else named
    return found


def settings(body):
    """The body, with the settings that its protocol nests laid beside the other fields."""
    for reader in _READERS:
        if hasattr(reader, "settings"):
            body = body | reader.settings(body)
    return body


def schema(tool):
    found = _first(tool.get(reader.SCHEMA) for reader in _READERS)
    assert found is not None, f"no schema in {tool}"
    return found


def calls(body):
    """The calls to client tools in the history, with JSON arguments parsed."""
    found = [reader.call_in(entry) for entry in _entries(body) for reader in _READERS]
    return [call for call in found if call]


def results(body):
    """The text of each call's result, by call id, in order."""
    found = [reader.result_in(entry) for entry in _entries(body) for reader in _READERS]
    return {call_id: _text(content) for call_id, content in filter(None, found)}


def last_result(body):
    return next(reversed(results(body).values()), "")


def text(body, role=None):
    """All prompts, messages and results, or only the messages of one role."""
    if role:
        roles = ("assistant", "model") if role == "assistant" else (role,)
        return _text([message for message in messages(body) if message.get("role") in roles])
    return _text([*prompts(body), *messages(body)])


def prompts(body):
    """The system prompt, in the place of each protocol that keeps it outside the history."""
    return [body.get(reader.PROMPT) for reader in _READERS if reader.PROMPT]


def messages(body):
    history = _first(body.get(dialect.spelling.HISTORY) for dialect in DIALECTS.values()) or []
    return [{"role": "user", "content": history}] if isinstance(history, str) else history


def _entries(body):
    for message in messages(body):
        yield message
        for reader in _READERS:
            yield from reader.entries_in(message)


def _text(value):
    match value:
        case str():
            return value
        case list():
            return "\n".join(filter(None, map(_text, value)))
        case dict():
            return _text(_first(reader.content_of(value) for reader in _READERS))
    return ""


def _first(answers):
    return next((answer for answer in answers if answer is not None), None)
