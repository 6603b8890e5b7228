"""How Anthropic Messages uses HTTP. The model and the wish for a stream are in the body."""


def path(model, stream):
    return "/v1/messages"


def body(fields):
    """What is sent of a test's request, whose `model` and `stream` may belong in the path."""
    return fields


def owns(path):
    return "/messages" in path


def key_header(key):
    return {"x-api-key": key}


def wants_stream(path, body):
    return bool(body.get("stream"))
