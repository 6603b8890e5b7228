"""The shape of an error, which both of OpenAI's protocols share."""

from toolbridge.model.errors import Failure
from toolbridge.model.json import Json

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def write_error(failure: Failure) -> tuple[int, Json]:
    """The status and the body for a failure. An upstream's own error body goes out as it came."""
    if failure.upstream_body:
        return failure.status, failure.upstream_body
    usual = "server_error" if failure.status >= 500 else "invalid_request_error"
    error = {
        "message": str(failure),
        "type": _TYPES.get(failure.status, usual),
        "param": None,
        "code": failure.kind or failure.code.name,
    }
    return failure.status, {"error": error}
