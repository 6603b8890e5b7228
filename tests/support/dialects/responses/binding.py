"""How OpenAI Responses uses HTTP. The model and the wish for a stream are in the body."""


def path(model, stream):
    return "/v1/responses"


def body(fields):
    return fields


def owns(path):
    return "/responses" in path


def key_header(key):
    return {"authorization": f"Bearer {key}"}


def wants_stream(path, body):
    return bool(body.get("stream"))
