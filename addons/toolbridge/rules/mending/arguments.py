"""Mending the arguments of one finished call, against its tool's schema."""

import re
from typing import Any

from toolbridge.model.errors import Failure
from toolbridge.model.json import Json, Malformed, loads
from toolbridge.model.tools import Tool
from toolbridge.rules.mending.copies import one_copy
from toolbridge.rules.mending.patches import bare_patch
from toolbridge.rules.mending.syntax import Unreadable, end_of_brackets, read_leniently, read_strictly, write
from toolbridge.rules.mending.values import retyped, with_integers
from toolbridge.rules.schemas.validation import is_valid

_FENCE = re.compile(r"\A```(?:json)?\s*")
_DEBRIS_AFTER = re.compile(r"(?:[\s}]|```|<[^<>\s]*>)++")  # spare braces, or markup that a server left
_WRAPPER_KEYS = ("arguments", "parameters")


def mend_arguments(text: str, tool: Tool) -> str:
    """Arguments that fit the schema, or `text` itself if it fits already or no one reading does."""
    schema = tool.schema or {}
    try:
        given, was_sound = _read(text)
    except Unreadable:
        return text
    if not isinstance(given, dict):
        return text

    arguments = retyped(_unwrapped(given, tool), schema)
    if arguments is not given and fits(given, schema):
        arguments = given
    is_as_sent = was_sound and arguments is given
    if not is_as_sent and not fits(arguments, schema):
        return text
    arguments = with_integers(arguments, schema)
    return text if was_sound and arguments is given else write(arguments)


def mend_patch(text: str, as_json: bool) -> str:
    """The arguments of `apply_patch`, with the bare patch as `input` or, unless `as_json`, as all of them."""
    try:
        given, was_sound = _read(text)
    except Unreadable:
        given, was_sound = text, True
    patch = bare_patch(given)
    if patch is None:
        return text
    if not as_json:
        return patch
    arguments = {"input": patch}
    return text if was_sound and given == arguments else write(arguments)


def fits(arguments: Json, schema: Json) -> bool:
    """Whether arguments are valid. A schema that cannot be used rules nothing out."""
    try:
        with_floats = loads(write(arguments).encode())  # checking a Decimal such as `1e999999` exactly would take long
        return is_valid(with_floats, schema)
    except Malformed:  # a decoded string has made them nest too deeply
        return False
    except Failure:
        return True


def _read(text: str) -> tuple[Any, bool]:
    """The value that `text` stands for, and whether it was sound JSON for that value."""
    try:
        value = read_strictly(text)
    except Unreadable:
        return _read_broken(text), False
    if isinstance(value, str) and value.lstrip().startswith("{"):  # the object was encoded twice
        return _read_broken(value), False
    return value, True


def _read_broken(text: str) -> Json:
    text = _FENCE.sub("", text.strip())
    if not text.startswith("{"):
        raise Unreadable
    end = end_of_brackets(text, 0)
    if end is not None and _DEBRIS_AFTER.fullmatch(text, end):
        text = text[:end]
    return one_copy(text)


def _unwrapped(given: Json, tool: Tool) -> Json:
    """The arguments inside `{"arguments": ...}`, where a model has written the whole call in their place."""
    keys = [key for key in given if key != "name" or given[key] != tool.name.name]
    if len(keys) != 1 or keys[0] not in _WRAPPER_KEYS:
        return given
    properties = (tool.schema or {}).get("properties")
    if not isinstance(properties, dict) or keys[0] in properties:
        return given
    inner = given[keys[0]]
    try:
        inner = read_leniently(inner) if isinstance(inner, str) else inner
    except Unreadable:
        return given
    return inner if isinstance(inner, dict) else given
