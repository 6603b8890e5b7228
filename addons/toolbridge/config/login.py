"""Codex's `auth.json`: reading the ChatGPT login, and refreshing it without logging Codex out."""

import base64
import errno
import json
import os
import shutil
import ssl
import tempfile
import time
import urllib.parse
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path
from string import Template

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json, maybe, need
from toolbridge.model.profile import Profile

REFRESH_MARGIN = 60  # seconds before expiry
REFRESH_TIMEOUT = 30


@dataclass(frozen=True, slots=True, repr=False)
class Login:
    access_token: str
    account_id: str | None
    document: Json

    @property
    def expiring(self) -> bool:
        expiry = _claims(self.access_token).get("exp")
        return isinstance(expiry, int | float) and expiry - REFRESH_MARGIN < time.time()


def login_path(profile: Profile) -> Path:
    home = os.environ.get("CODEX_HOME") or "~/.codex"
    return Path(os.path.expanduser(Template(profile.auth_file or "").safe_substitute(CODEX_HOME=home))).resolve()


def read_login(path: Path) -> Login:
    """Read afresh for each request, because Codex rotates the same file."""
    try:
        document = json.loads(path.read_bytes())
        tokens = need(document, "tokens", dict)
        token = need(tokens, "access_token", str)
        account = maybe(tokens, "account_id", str) or account_id(maybe(tokens, "id_token", str) or token)
        if not token or not fits_header(token) or not fits_header(account or ""):
            raise ValueError("no header could carry it")
    except PermissionError as error:
        raise Failure(Code.missing_key, f"{path} cannot be read: {error.strerror}. Check its owner.") from error
    except (OSError, ValueError, AttributeError) as error:
        raise Failure(Code.missing_key, f"{path} holds no ChatGPT login. Run `codex login`.") from error
    return Login(token, account, document)


def account_id(token: str) -> str | None:
    claims = _claims(token)
    for holder in (claims.get("https://api.openai.com/auth"), claims):
        match holder:
            case {"chatgpt_account_id": str(account)} if fits_header(account):
                return account
    return None


def fits_header(text: str) -> bool:
    return text.isascii() and text.isprintable()


def refresh(profile: Profile, stale_token: str, tls: ssl.SSLContext, proxy: str | None = None) -> None:
    """Replace `stale_token`, unless someone else already has. Blocks, so it runs in a thread."""
    from filelock import FileLock  # slow to import, and needed once an hour

    path = login_path(profile)
    try:
        # A refresh token works once, so two bridges must not both spend it.
        with FileLock(f"{path}.lock", timeout=2 * REFRESH_TIMEOUT):
            login = read_login(path)
            if login.access_token != stale_token:
                return
            granted = _request_tokens(profile, login, tls, proxy)
            current = _read_again(path, login)
            if current.access_token != stale_token:
                return  # Codex, which takes no lock, has refreshed it or logged in anew
            if not granted:
                raise Failure(Code.login_expired, "the ChatGPT login has expired. Run `codex login`.")
            current.document["tokens"] |= granted
            _replace(path, current.document | {"last_refresh": datetime.now(UTC).isoformat()[:-6] + "Z"})
    except (OSError, ValueError, AttributeError, HTTPException) as error:
        raise Failure(Code.upstream_unreachable, f"the ChatGPT login could not be refreshed: {error}") from error


def _read_again(path: Path, earlier: Login) -> Login:
    """Codex writes in place, so a read can find half a file. Only a file that is gone means a log-out."""
    try:
        return read_login(path)
    except Failure:
        if not path.exists():
            raise
        return earlier


def _request_tokens(profile: Profile, login: Login, tls: ssl.SSLContext, proxy: str | None) -> Json | None:
    """The new tokens, or None if the refresh token is dead."""
    refresh_token = login.document["tokens"].get("refresh_token")
    if not refresh_token or not profile.token_url:
        return None
    form = {
        "grant_type": "refresh_token",
        "refresh_token": refresh_token,
        "client_id": profile.oauth_client_id,
        "scope": "openid profile email",
    }
    opener = urllib.request.OpenerDirector()  # with no redirect handler: the token goes to this address alone
    for handler in (
        # Not the environment's proxy, which may be this very bridge.
        urllib.request.ProxyHandler({"http": proxy, "https": proxy} if proxy else {}),
        urllib.request.HTTPHandler(),
        urllib.request.HTTPSHandler(context=tls),
    ):
        opener.add_handler(handler)
    opener.addheaders = [("User-Agent", "toolbridge")]
    with opener.open(profile.token_url, urllib.parse.urlencode(form).encode(), REFRESH_TIMEOUT) as reply:
        if reply.status in (400, 401, 403):
            return None
        if reply.status != 200:
            raise ValueError(f"HTTP {reply.status}")
        granted = json.load(reply)
    need(granted, "access_token", str)
    return {key: granted[key] for key in ("access_token", "refresh_token", "id_token") if granted.get(key)}


def _replace(path: Path, document: Json) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f".{path.name}.", delete_on_close=False) as file:
        json.dump(document, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
        file.close()
        shutil.copymode(path, file.name)
        with suppress(OSError, AttributeError):  # a bridge that runs as root must leave the file to Codex's user
            os.chown(file.name, path.stat().st_uid, path.stat().st_gid)
        try:
            os.replace(file.name, path)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            shutil.copyfile(file.name, path)  # it is mounted alone in a container, and the old token is already spent


def _claims(token: str) -> Json:
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return {}
    return claims if isinstance(claims, dict) else {}
