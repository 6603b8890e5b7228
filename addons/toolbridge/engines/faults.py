"""Telling an engine's faults apart. Each becomes the failure that a model's upstream would give for the same cause."""

from collections.abc import Mapping
from typing import NamedTuple

from toolbridge.engines import Engine
from toolbridge.engines.description import Fault
from toolbridge.model.errors import Code, Failure, Scope
from toolbridge.model.json import as_object
from toolbridge.wire.delays import delay_in_headers
from toolbridge.wire.errors import excerpt


class _Meaning(NamedTuple):
    code: Code
    status: int
    scope: Scope
    problem: str
    fix: str = ""


_MEANINGS = {
    Fault.wrong_key: _Meaning(Code.engine_setup, 0, "key", "it rejected the key", "Check {key}."),
    Fault.json_is_off: _Meaning(
        Code.engine_setup,
        0,
        "upstream",
        "it refuses to answer in JSON",
        "Add `json` to `search.formats` in its settings.yml.",
    ),
    Fault.wrong_address: _Meaning(Code.engine_setup, 0, "upstream", "it has no search API there", "Check base_url."),
    Fault.spent_credit: _Meaning(Code.engine_failed, 402, "key", "its credit is spent", "Add credit, or a fallback."),
    Fault.rate_limit: _Meaning(Code.engine_failed, 429, "key", "its rate limit is reached", "Try again later."),
    Fault.bad_query: _Meaning(Code.engine_failed, 400, "request", "it rejected the query"),
    Fault.down: _Meaning(Code.engine_failed, 502, "upstream", "it failed"),
}
_USUAL = {
    401: Fault.wrong_key,
    402: Fault.spent_credit,
    403: Fault.wrong_key,
    404: Fault.wrong_address,
    405: Fault.wrong_address,
    407: Fault.down,  # a proxy's, and no fault of the query
    408: Fault.down,
    429: Fault.rate_limit,
}


def read_fault(engine: Engine, key: str | None, status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    """The failure for a reply that is no success. `key` names the variable whose key was sent."""
    text = body.decode(errors="replace")
    error = (as_object(text) or {}).get("error")
    wait = error.get("retry_after_seconds") if isinstance(error, dict) else None  # a cap on use with no key
    meaning = _MEANINGS[Fault.rate_limit if wait else _fault(engine, status, text)]

    is_page = text.lstrip().startswith("<")
    said = f"HTTP {status}" if is_page or not text else f"HTTP {status}: {' '.join(excerpt(body).split())}"
    message = f"{meaning.problem} ({said}). {meaning.fix.format(key=key or 'api_key_env')}".strip()
    failure = Failure(meaning.code, message, meaning.status, scope=meaning.scope)
    if "retry-after" in headers and meaning.code is Code.engine_failed:
        failure.headers["retry-after"] = headers["retry-after"]
    elif isinstance(wait, int):
        failure.headers["retry-after"] = str(wait)
    failure.retry_after = delay_in_headers(failure.headers)
    return failure


def all_sources_failed(failures: list[str]) -> Failure:
    """The failure for a reply that is empty because the engines behind it failed."""
    reasons = " ".join(excerpt("; ".join(failures).encode()).split())
    return Failure(Code.engine_failed, f"it has no results because the engines that it asks failed ({reasons}).")


def _fault(engine: Engine, status: int, text: str) -> Fault:
    for rule in engine.api.faults:
        if rule.status == status and rule.says in text:
            return rule.means
    if status in _USUAL:
        return _USUAL[status]
    if status < 400:
        return Fault.wrong_address  # a redirect, which is never followed with a key
    return Fault.bad_query if status < 500 else Fault.down
