"""Keys: where they come from, which headers carry them, and keeping them out of everything else."""

import hmac
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import parse_qsl

from toolbridge.config.login import account_id, fits_header, login_path
from toolbridge.config.login_store import store_at
from toolbridge.config.redaction import redact
from toolbridge.engines import Engine
from toolbridge.model.errors import Code, Failure
from toolbridge.profile import Target
from toolbridge.profile.sections import Connection
from toolbridge.protocols import PROTOCOLS

PLACEHOLDER = "toolbridge"  # the key that clients are given when none is checked
SHORTEST_SECRET = 8  # anything shorter is a placeholder such as "ollama", and redacting it would garble ordinary text

_SECRET_NAME = re.compile(r"auth|(^|[-_]|api)(key|token)$|secret|cookie|credential|password|attestation", re.IGNORECASE)
# Words that look like those, and name no credential: keys and tokens that only identify something, and "author".
_HARMLESS_WORDS = re.compile(
    r"(idempoten(cy|ce)|dedup(e|lication)|cache|surrogate|routing|partition|shard|affinity|websocket)[-_]?(key|token)"
    r"|(page|pagination|continuation)[-_]?token"
    r"|author(?!i[sz])",
    re.IGNORECASE,
)


@lru_cache(maxsize=512)
def is_secret(name: str) -> bool:
    """Whether a header or query parameter of this name may hold a credential."""
    return bool(_SECRET_NAME.search(_HARMLESS_WORDS.sub("", name)))


def bare_key(value: str) -> str:
    """A header's value without its scheme, such as `Bearer`."""
    return value.rpartition(" ")[2]


def uses_login(connection: Connection) -> bool:
    return bool(connection.auth_file) and not connection.api_key_env


@dataclass(frozen=True, slots=True, repr=False)
class Credential:
    headers: dict[str, str]
    login_token: str | None = None  # set when the credential is a login, which can be refreshed
    seconds_left: float = math.inf  # until that login's token expires


class Keyring:
    """Hands out credentials at the moment of sending, and remembers each so that it can be redacted."""

    def __init__(self, environ: Mapping[str, str] = os.environ) -> None:
        self._environ = environ
        self._secrets: set[str] = set()

    def key(self, variable: str) -> str:
        """The key in an environment variable."""
        key = self._environ.get(variable, "").strip()
        if not key:
            raise Failure(Code.missing_key, f"the environment variable {variable} is not set. Put the key in it.")
        if not fits_header(key):
            raise Failure(Code.missing_key, f"{variable} holds a line break or a character that no key has.")
        self._secrets.add(key)
        return key

    def credential(self, connection: Connection, clients_own: Mapping[str, str] | None = None) -> Credential:
        """`clients_own` is the client's credential, given only if it addressed this upstream. Ours comes first."""
        extra = {name.lower(): value for name, value in connection.headers.items()}
        try:
            ours = self._ours(connection)
        except Failure:
            if not clients_own:
                raise
            ours = Credential({})
        return Credential({**(ours.headers or clients_own or {}), **extra}, ours.login_token, ours.seconds_left)

    def _ours(self, connection: Connection) -> Credential:
        self._note_keys_in_settings(connection)
        if uses_login(connection):
            login = store_at(login_path(connection)).read()
            self._secrets.update(login.tokens)
            return Credential(_bearer(login.access_token, login.account_id), login.access_token, login.seconds_left)
        variable = next(iter(connection.key_variables), None)
        if variable is None or self._goes_without(variable, connection):
            return Credential({name.lower(): value for name, value in connection.keyless_headers.items()})
        key = self.key(variable)
        header = (connection.key_header or "authorization").lower()
        if header != "authorization":
            return Credential({header: key})
        return Credential(_bearer(key, account_id(key) if connection.auth_file else None))

    def _note_keys_in_settings(self, connection: Connection) -> None:
        self._secrets.update(bare_key(value) for name, value in connection.headers.items() if is_secret(name))
        if query := connection.base_url.partition("?")[2]:
            self._secrets.update(value for name, value in parse_qsl(query.replace("+", "%2B")) if is_secret(name))

    def _goes_without(self, variable: str, connection: Connection) -> bool:
        """Whether a key is not set, and the upstream can be used without one."""
        return bool(connection.keyless_headers) and not self._environ.get(variable, "").strip()

    def has_credential(self, connection: Connection) -> bool:
        """Whether the bridge itself has a key or a login for this connection."""
        try:
            return bool(self._ours(connection).headers)
        except Failure:
            return False

    def missing(self, targets: Iterable[Target | Engine]) -> list[Failure]:
        """Why each of these upstreams that has no usable credential has none."""
        failures = {}
        for target in targets:
            try:
                self._ours(target.connection)
                for variable in target.connection.key_variables[1:]:
                    self._ours(target.connection.with_key(variable))
            except Failure as failure:
                failures[target.upstream] = replace(failure, upstream=target.upstream)
        return list(failures.values())

    def admits(self, variable: str, headers: Mapping[str, str]) -> bool:
        """Whether a client's headers hold the key in that variable."""
        expected = self.key(variable).encode()
        given = (headers.get(protocol.key_header, "") for protocol in PROTOCOLS.values())
        offered = (re.sub(r"(?i)^bearer +", "", value) for value in given)
        return any(hmac.compare_digest(key.encode(errors="replace"), expected) for key in offered)

    def redact(self, text: str, also: Mapping[str, str] | None = None) -> str:
        """Take every known key out of a text. `also` holds the secret headers of one client's request."""
        known = (*self._secrets, *map(bare_key, (also or {}).values()))
        return redact(text, [secret for secret in known if len(secret) >= SHORTEST_SECRET and secret != PLACEHOLDER])


def _bearer(token: str, account: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"} | ({"chatgpt-account-id": account} if account else {})
