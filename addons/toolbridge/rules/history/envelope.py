"""What must survive a turn travels in the client's own opaque fields, so the bridge keeps no state.

An envelope is `tb1.` and then base64url JSON: `{"kind", "protocol", "from", ...}`. Clients keep envelopes in their
transcripts, so this format must stay readable. They are not secret: they hold only what the client was sent.
"""

import base64
import re

from toolbridge.model.json import Json, dumps, loads
from toolbridge.model.parts import MARK
from toolbridge.profile import Target

_ANY_VERSION = re.compile(r"tb\d+\.")


def seal(kind: str, origin: Target, contents: Json) -> str:
    """Make an envelope that holds `contents`, and names the target that they came from."""
    envelope = {"kind": kind, "protocol": origin.profile.protocol, "from": str(origin), **contents}
    return f"{MARK}.{base64.urlsafe_b64encode(dumps(envelope)).decode()}"


def unseal(token: str | None) -> Json | None:
    """What an envelope holds, or None if `token` is no envelope. A damaged one, or a later version, is empty."""
    if not token or not _ANY_VERSION.match(token):
        return None
    try:
        envelope = loads(base64.urlsafe_b64decode(token.removeprefix(f"{MARK}.")))
    except ValueError:
        return {}
    if token.startswith(f"{MARK}.") and isinstance(envelope, dict):
        return envelope
    return {}


def is_from(envelope: Json, target: Target) -> bool:
    """Whether `target` made the contents. Signatures and encrypted reasoning are good only where they were made."""
    return envelope.get("from") == str(target) and envelope.get("protocol") == target.profile.protocol
