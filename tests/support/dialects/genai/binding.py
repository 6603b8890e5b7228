"""How Gemini's protocol uses HTTP. The model and the wish for a stream are in the path."""

from urllib.parse import quote

from tests.support.dialects.genai.spelling import in_own_words


def path(model, stream):
    name = quote(str(model), errors="replace")
    return f"/v1/models/{name}:{'streamGenerateContent?alt=sse' if stream else 'generateContent'}"


def body(fields):
    return in_own_words({key: value for key, value in fields.items() if key not in ("model", "stream")})


def owns(path):
    return "generatecontent" in path.lower() or ":countTokens" in path


def key_header(key):
    return {"x-goog-api-key": key}


def wants_stream(path, body):
    return ":streamGenerateContent" in path
