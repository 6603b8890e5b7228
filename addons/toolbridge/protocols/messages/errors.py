"""A failure as a Messages error."""

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json

# On these Claude Code retries, steps down to older models and sheds features for good. A 424 it shows once.
_MISREAD = (400, 402, 403, 404, 422)
# With this code Anthropic's tool runner stops asking for a stored thread, and sends the whole history.
NO_THREADS = "thread_unsupported_request"
_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    409: "conflict_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def write_error(failure: Failure) -> tuple[int, Json]:
    """The status and the body for a failure. A status that Claude Code would misread becomes 424."""
    status = failure.status
    message = str(failure)
    if failure.code is Code.upstream_error:
        if failure.foreign and status in _MISREAD:
            message = f'toolbridge: upstream "{failure.upstream}" answered {status}: {message}'
            status = 424
    elif failure.code is Code.context_length_exceeded:
        status = 424 if failure.foreign else 400
    elif status == 400 and failure.code is not Code.malformed_request:
        status = 424
    usual_kind = "api_error" if status >= 500 else "invalid_request_error"
    kind = _TYPES.get(status, usual_kind)
    if failure.lasting and failure.foreign:
        kind = "invalid_request_error"  # in mid-stream, the only type that Claude Code shows once
    body = failure.upstream_body or {"error": {"message": message}}
    if failure.kind == NO_THREADS and not failure.upstream_body:
        body["error"]["details"] = {"error_code": NO_THREADS}
    return status, body | {"type": "error", "error": {"type": kind} | body["error"]}
