"""Scripts and errors as a provider would send them."""

from tests.support.wire import chat, messages, responses

PATHS = {"messages": "/v1/messages", "responses": "/v1/responses", "chat": "/v1/chat/completions"}
PROTOCOLS = list(PATHS)
_WRITERS = {"messages": messages, "responses": responses, "chat": chat}


def stream(protocol, script):
    """A list of server-sent events, each as bytes."""
    return list(_WRITERS[protocol].stream(script))


def reply(protocol, script):
    """The JSON reply."""
    return _WRITERS[protocol].reply(script)


def error(protocol, message, code=None, kind="invalid_request_error"):
    """The body of an HTTP error."""
    if protocol == "messages":
        return {"type": "error", "error": {"type": kind, "message": message}}
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def overflow(protocol):
    """The body of the 400 for a conversation that outgrew the model."""
    message = {
        "messages": "prompt is too long: 210000 tokens > 200000 maximum",
        "responses": "Your input exceeds the context window of this model.",
        "chat": "This model's maximum context length is 128000 tokens. However, you requested 131000 tokens.",
    }[protocol]
    return error(protocol, message, "context_length_exceeded")
