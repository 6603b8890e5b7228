"""Applying a profile's edits to the body that a protocol has written. The profile names the fields."""

from typing import Any

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json
from toolbridge.model.request import Request
from toolbridge.model.traits import Feature
from toolbridge.profile import Profile


def edit_body(body: Json, request: Request, profile: Profile) -> Json:
    """Refuse, remove, add and default the fields that the profile lists, in that order."""
    edits = profile.body
    for key in edits.refuse:
        if body.pop(key, None):
            fix = "Remove that, or route this model elsewhere."
            raise Failure(Code.unsupported_field, f"it does not take `{key}`. {fix}")

    _remove(body, request, profile)
    _add(body, edits.add, request)
    if request.requires_call:
        _add(body, edits.add_when_forced, request)
    return body | {key: value for key, value in edits.defaults.items() if body.get(key) is None}


def _remove(body: Json, request: Request, profile: Profile) -> None:
    edits, carries = profile.body, profile.traits.carries
    unwanted = [*edits.remove, *(key for key, values in edits.only.items() if _value_at(body, key) not in values)]
    needs_no_notice = set(carries.get(Feature.OUTPUT_LIMIT, ()))  # the bridge enforces it, and has said so
    if not request.native:
        needs_no_notice.update(carries.get(Feature.STREAM_USAGE, ()))  # the client never sent it
    for key in unwanted:
        if _pop(body, key) is not None and key not in needs_no_notice:
            request.notice(key)


def _value_at(body: Json, path: str) -> Any:
    """The value of a field. A dot leads into an object, as in `reasoning.context`."""
    key, _, rest = path.partition(".")
    value = body.get(key)
    if not rest:
        return value
    return _value_at(value, rest) if isinstance(value, dict) else None


def _pop(body: Json, path: str) -> Any:
    """Remove a field and return its value. An object around it is copied first, since it may be the client's own."""
    key, _, rest = path.partition(".")
    if not rest:
        return body.pop(key, None)
    if _value_at(body, path) is None:
        return None
    body[key] = dict(body[key])
    return _pop(body[key], rest)


def _add(body: Json, fields: Json, request: Request) -> None:
    for key, value in fields.items():
        own = body.get(key)
        if isinstance(own, list) and isinstance(value, list):
            value = own + [entry for entry in value if entry not in own]
        elif own not in (None, value):
            request.notice(key, "set by the profile")
        body[key] = value
