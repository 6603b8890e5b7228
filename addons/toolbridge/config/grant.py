"""The OAuth refresh grant, which trades a refresh token for new tokens: the request, and what each answer means.

Both follow Codex (`codex-rs/login`), to which the login was issued.
"""

import json

from toolbridge.config.login import Login, fits_header
from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json
from toolbridge.profile.sections import Connection

type Tokens = dict[str, str]

HEADERS = {"content-type": "application/json", "user-agent": "toolbridge"}

_TOKEN_NAMES = ("access_token", "refresh_token", "id_token")
_DEAD_TOKEN_CODES = {
    "refresh_token_expired": "has expired",
    "refresh_token_reused": "has expired, as its refresh token was already used",
    "refresh_token_invalidated": "was revoked",
}


def write_request(connection: Connection, login: Login) -> tuple[str, bytes]:
    """The URL and the body to post. The body names no scope, so the new tokens can do all that the old ones could."""
    if not login.refresh_token or not connection.token_url:
        raise _dead("has expired")
    fields = {
        "client_id": connection.oauth_client_id,
        "grant_type": "refresh_token",
        "refresh_token": login.refresh_token,
    }
    return connection.token_url, json.dumps(fields).encode()


def read_answer(status: int, body: bytes) -> Tokens:
    """The tokens that were granted. Any of the three may be absent, and the old one then stays.

    A failure never quotes the body, which could echo a token.
    """
    answer = _json_object(body)
    if not 200 <= status < 300:
        raise _rejection(status, _error_code(answer))
    tokens = {name: answer[name] for name in _TOKEN_NAMES if _is_token(answer.get(name))}
    if not tokens:
        raise failed_for_now("the answer holds no token")
    return tokens


def failed_for_now(reason: str) -> Failure:
    """A failure after which the same refresh token is worth another try."""
    return Failure(Code.upstream_unreachable, f"the ChatGPT login could not be refreshed: {reason}")


def _rejection(status: int, code: str) -> Failure:
    """Tell a dead token from a passing fault. A bare 400 or 403 can come from a firewall on the way."""
    if code in _DEAD_TOKEN_CODES:
        return _dead(_DEAD_TOKEN_CODES[code])
    if status == 401 or (status, code) == (400, "invalid_grant"):
        return _dead("has expired")
    return failed_for_now(f"HTTP {status}")


def _dead(what_happened: str) -> Failure:
    return Failure(Code.login_expired, f"the ChatGPT login {what_happened}. Run `codex login`.")


def _error_code(answer: Json) -> str:
    match answer:
        case {"error": {"code": str(code)}} | {"error": str(code)} | {"code": str(code)}:
            return code.lower()
    return ""


def _is_token(value: object) -> bool:
    return isinstance(value, str) and value != "" and fits_header(value)


def _json_object(body: bytes) -> Json:
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return answer if isinstance(answer, dict) else {}
