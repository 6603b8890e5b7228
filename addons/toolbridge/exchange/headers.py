"""Which headers cross the bridge."""

import re
import string
from urllib.parse import quote, urlsplit

from toolbridge.config.credentials import SHORTEST_SECRET, bare_key, is_secret
from toolbridge.exchange.commands import Headers, Incoming
from toolbridge.model.json import digest
from toolbridge.model.request import Request
from toolbridge.profile import Profile, Target
from toolbridge.profile.sections import Connection

# These describe one hop or one encoding of the body.
_OF_THE_HOP = re.compile(
    r"connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|host|via|forwarded|alt-svc|set-cookie|etag|"
    r"origin|referer|location|accept(-encoding)?|(content|proxy|x-forwarded|x-toolbridge|access-control)-.*"
)
_OF_THE_ACCOUNT = ("chatgpt-account-id", "openai-organization", "openai-project")
_ALWAYS_RETURNED = ("retry-after", "retry-after-ms", "x-should-retry", "request-id", "x-request-id")
_WELL_FORMED = re.compile(r"[a-z0-9_.-]+:[^\x00-\x1f\x7f]*")
_PLAIN_KEY = re.compile(r"[!-~]{1,64}")
_OURS = {"content-type": "application/json", "accept-encoding": "identity"}


def for_upstream(incoming: Incoming, profile: Profile, native: bool, stream: bool) -> Headers:
    headers = {"user-agent": "toolbridge"} | {
        name.lower(): value for name, value in profile.connection.default_headers.items()
    }
    if native:
        offered = map(bare_key, incoming.credentials.values())
        keys = [key for key in offered if len(key) >= SHORTEST_SECRET]
        headers |= {
            name: value
            for name, value in incoming.headers.items()
            if not (_OF_THE_HOP.fullmatch(name) or name in _OF_THE_ACCOUNT or any(key in value for key in keys))
        }
    for name in profile.connection.remove_headers:
        headers.pop(name.lower(), None)
    return headers | _OURS | {"accept": "text/event-stream" if stream else "application/json"}


def for_session(incoming: Incoming, profile: Profile, request: Request) -> Headers:
    """The header that keeps a conversation on the machine that has cached it. A peer's own stays."""
    name, key = (profile.connection.session_header or "").lower(), request.cache_key
    if not (name and key) or (request.native and name in incoming.headers):
        return {}
    return {name: key if _PLAIN_KEY.fullmatch(key) else digest(key)}


def with_clients_model(upstreams: Headers, target: Target, model: str | None) -> Headers:
    """Name the client's own model, as the body does. Codex takes another for a sign that its account was flagged."""
    if model is None or model == target.model:
        return upstreams
    naming = map(str.lower, target.connection.model_headers)
    return upstreams | {name: quote(model, safe=string.punctuation + " ") for name in naming if name in upstreams}


def for_client(upstreams: Headers, native: bool) -> Headers:
    """An ill-formed header would cost an HTTP/2 client its whole connection."""
    return {
        name: value
        for name, value in upstreams.items()
        if (not (_OF_THE_HOP.fullmatch(name) or is_secret(name)) if native else name in _ALWAYS_RETURNED)
        and _WELL_FORMED.fullmatch(f"{name}:{value}")
    }


def clients_own(incoming: Incoming, connection: Connection) -> Headers | None:
    """A client's credential goes only to the host that the client itself addressed."""
    if not (incoming.addressed and incoming.credentials):
        return None
    url = urlsplit(connection.base_url)
    if incoming.addressed != (url.scheme, url.hostname, url.port or (443 if url.scheme == "https" else 80)):
        return None
    account = {name: incoming.headers[name] for name in _OF_THE_ACCOUNT if name in incoming.headers}
    return {name: value for name, value in incoming.credentials.items() if not name.startswith("proxy-")} | account


def url_for(incoming: Incoming, profile: Profile, path: str, native: bool) -> str:
    """The address of a call. Its query joins the base URL's, the protocol's, and that of a client of this protocol."""
    base, _, fixed = profile.connection.base_url.partition("?")
    path, _, needed = path.partition("?")
    given = incoming.path.partition("?")[2].split("&") if native else []
    pairs = [fixed, needed, *(pair for pair in given if pair != needed and not is_secret(pair.partition("=")[0]))]
    query = "&".join(filter(None, pairs))
    return f"{base}{path}?{query}" if query else base + path
