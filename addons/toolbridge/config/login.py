"""Reading the ChatGPT login in Codex's `auth.json`."""

import base64
import json
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from string import Template

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json
from toolbridge.profile.sections import Connection


@dataclass(frozen=True, slots=True, repr=False)
class Login:
    access_token: str
    refresh_token: str | None
    account_id: str | None
    document: Json  # the whole file, most of which only Codex understands

    @property
    def seconds_left(self) -> float:
        """How long the access token lasts. One that does not say is used until the upstream rejects it."""
        expiry = _claims(self.access_token).get("exp")
        return expiry - time.time() if isinstance(expiry, int | float) else math.inf

    @property
    def tokens(self) -> list[str]:
        """All that is secret in it. An agent that reads the file puts these into its conversation."""
        held = (self.access_token, self.refresh_token, self.document["tokens"].get("id_token"))
        return [token for token in held if isinstance(token, str)]

    def has_tokens_of(self, other: "Login") -> bool:
        return (self.access_token, self.refresh_token) == (other.access_token, other.refresh_token)


class HalfWritten(Failure):
    """The file is not JSON. Codex empties it and then writes it, so it may be whole a moment later."""


def login_path(connection: Connection) -> Path:
    home = os.environ.get("CODEX_HOME") or "~/.codex"
    return Path(os.path.expanduser(Template(connection.auth_file or "").safe_substitute(CODEX_HOME=home))).resolve()


def read_login(path: Path) -> Login:
    """Read the file afresh, because Codex refreshes the same login."""
    no_login = f"{path} holds no ChatGPT login. Run `codex login`."
    try:
        document = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError) as error:
        raise Failure(Code.missing_key, no_login) from error
    except PermissionError as error:
        raise Failure(Code.missing_key, f"{path} cannot be read: {error.strerror}. Check its owner.") from error
    except OSError as error:
        raise Failure(Code.missing_key, f"{path} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise HalfWritten(Code.missing_key, no_login) from error
    login = login_in(document)
    if login is None:
        raise Failure(Code.missing_key, no_login)
    return login


def login_in(document: Json) -> Login | None:
    """The login in a parsed `auth.json`, or None if it has none that headers could carry."""
    match document:
        case {"tokens": dict(fields)}:
            tokens = {name: value for name, value in fields.items() if isinstance(value, str)}
        case _:
            return None
    access_token = tokens.get("access_token", "")
    account = tokens.get("account_id") or account_id(tokens.get("id_token") or access_token)
    if not access_token or not fits_header(access_token) or not fits_header(account or ""):
        return None
    return Login(access_token, tokens.get("refresh_token"), account, document)


def account_id(token: str) -> str | None:
    claims = _claims(token)
    for holder in (claims.get("https://api.openai.com/auth"), claims):
        match holder:
            case {"chatgpt_account_id": str(account)} if fits_header(account):
                return account
    return None


def fits_header(text: str) -> bool:
    return text.isascii() and text.isprintable()


def _claims(token: str) -> Json:
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return {}
    return claims if isinstance(claims, dict) else {}
