"""A failure as one of Google's errors."""

import math

from toolbridge.model.errors import Failure
from toolbridge.model.json import Json

_STATUS_NAMES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ABORTED",
    429: "RESOURCE_EXHAUSTED",
    501: "UNIMPLEMENTED",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
    529: "UNAVAILABLE",
}
_RETRY_INFO = "type.googleapis.com/google.rpc.RetryInfo"


def write_error(failure: Failure) -> tuple[int, Json]:
    """The status and the body for a failure. Gemini CLI reads how long to wait from the body, and not from a header."""
    status = failure.status
    usual_name = "INTERNAL" if status >= 500 else "INVALID_ARGUMENT"
    error: Json = {"code": status, "message": str(failure), "status": _STATUS_NAMES.get(status, usual_name)}
    if failure.retry_after is not None:
        error["details"] = [{"@type": _RETRY_INFO, "retryDelay": f"{math.ceil(failure.retry_after)}s"}]
    if failure.upstream_body:
        error |= failure.upstream_body["error"] | {"code": status}
    return status, {"error": error}
