"""Each protocol on the wire: its path and key header, and scripts and errors as a provider would send them."""

from tests.support.dialects import DIALECTS, PROTOCOLS


def path(protocol, model="model", stream=False):
    return DIALECTS[protocol].binding.path(model, stream)


PATHS = {protocol: path(protocol) for protocol in PROTOCOLS}


def path_for(protocol, body):
    """Where a client sends `body`, which may be malformed."""
    fields = body if isinstance(body, dict) else {}
    return path(protocol, fields.get("model"), fields.get("stream"))


def body_for(protocol, body):
    """What a client sends to `path_for(protocol, body)`."""
    if protocol not in DIALECTS or not isinstance(body, dict):
        return body
    return DIALECTS[protocol].binding.body(body)


def model_of(path, body):
    """The model that a request names, in its body or else in its path."""
    return body.get("model") or path.partition("/models/")[2].rpartition(":")[0]


def protocol_at(path):
    return next((protocol for protocol, dialect in DIALECTS.items() if dialect.binding.owns(path)), None)


def key_header(protocol, key):
    return DIALECTS[protocol].binding.key_header(key)


def stream(protocol, script):
    """A list of server-sent events, each as bytes."""
    return list(DIALECTS[protocol].scripted.stream(script))


def reply(protocol, script):
    """The JSON reply."""
    return DIALECTS[protocol].scripted.reply(script)


def answer(protocol, path, body, script):
    """A script, or a single step, as the stream or the JSON reply that a request asks for."""
    write = stream if DIALECTS[protocol].binding.wants_stream(path, body) else reply
    return write(protocol, script if isinstance(script, list) else [script])


def error(protocol, message, code=None, kind="invalid_request_error"):
    """The body of an HTTP error."""
    return DIALECTS[protocol].scripted.error(message, code, kind)


def overflow(protocol):
    """The body of the 400 for a conversation that outgrew the model."""
    return error(protocol, DIALECTS[protocol].scripted.OVERFLOW, "context_length_exceeded")
