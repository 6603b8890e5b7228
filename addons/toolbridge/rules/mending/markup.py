"""Reading calls in any of the formats. It knows nothing of the tools."""

import re
from dataclasses import dataclass
from typing import Any

from toolbridge.model.json import Json
from toolbridge.rules.mending.cursor import Cursor, NotACall
from toolbridge.rules.mending.formats import FORMATS, MINIMAX_TAG, Body, Parameters
from toolbridge.rules.mending.syntax import Unreadable, read_leniently

type _Named = tuple[str, Json]  # a tool's name, and arguments

_KEYS_OF_A_CALL = {"name", "arguments", "parameters", "type", "id"}
_PYTHON_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*+\\[0-7avxNU/]")  # those that mean something else in JSON
_MOST_CALLS = 1000  # in a row
_DEEPEST = 50  # levels of elements


@dataclass(frozen=True, slots=True)
class WrittenCall:
    name: str
    arguments: Json  # a value that the format gives no type is a string
    source: str  # the text that it was read from
    is_bare: bool


def read_to_end(cursor: Cursor) -> list[WrittenCall]:
    """Read calls, which must be all that is left of the text."""
    calls = read_calls(cursor)
    while not cursor.is_at_end():
        calls += read_calls(cursor)
        if len(calls) > _MOST_CALLS:
            raise NotACall
    return calls


def read_calls(cursor: Cursor) -> list[WrittenCall]:
    """Read the next call, or the next list of calls in a format that has lists."""
    for form in FORMATS:
        head = cursor.take(form.head)
        if head is None:
            continue
        try:
            named = _read_body(cursor, form.body, head.groupdict().get("name", ""))
        except Unreadable as error:
            raise NotACall from error
        if not 0 < len(named) <= _MOST_CALLS:
            raise NotACall
        source = cursor.text[head.start() : cursor.position]
        cursor.take(form.tail)
        return [WrittenCall(name, arguments, source, form.is_bare) for name, arguments in named]
    raise NotACall


def _read_body(cursor: Cursor, body: Body | Parameters, name: str) -> list[_Named]:
    match body:
        case Parameters():
            return [(name, _read_parameters(cursor, body))]
        case Body.ARGUMENTS:
            return [(name, read_leniently(cursor.take_brackets("{")))]
        case Body.NAMED:
            return _read_named(cursor)
        case Body.NAMED_LINES:
            calls = _read_named(cursor)
            while len(calls) <= _MOST_CALLS and cursor.take(r"(?=\{)"):
                calls += _read_named(cursor)
            return calls
        case Body.PYTHON:
            return _read_python_list(cursor, name)
        case Body.ELEMENTS:
            return [(name, _as_object(_read_elements(cursor, "invoke", 0)))]


def _read_named(cursor: Cursor) -> list[_Named]:
    value = read_leniently(cursor.take_brackets("{["))
    return [_named_call(each) for each in (value if isinstance(value, list) else [value])]


def _named_call(call: Any) -> _Named:
    if not isinstance(call, dict) or not call.keys() <= _KEYS_OF_A_CALL or {"arguments", "parameters"} <= call.keys():
        raise NotACall
    name = call.get("name")
    arguments = call.get("arguments", call.get("parameters", {}))
    if isinstance(arguments, str):
        arguments = read_leniently(arguments)
    if not isinstance(name, str) or not isinstance(arguments, dict):
        raise NotACall
    return name, arguments


def _read_parameters(cursor: Cursor, tags: Parameters) -> Json:
    """Read arguments that are raw text between tags.

    Values are not escaped, so a closing tag ends one only if the next argument or the call's end follows it.
    """
    end_of_value = rf"{tags.closing}(?=\s*+(?:{tags.opening}|{tags.end}))"
    fields: list[tuple[str, Any]] = []
    while not cursor.take(tags.end):
        opening = cursor.expect(tags.opening)
        value = cursor.take_until(end_of_value)
        if re.search(tags.opening, value):
            raise NotACall  # the tag may be part of the value, or the model may have forgotten a closing one
        if tags.is_padded:
            value = value.removeprefix("\n").removesuffix("\n")
        is_json = opening.groupdict().get("json")
        fields.append((opening["key"], read_leniently(value) if is_json else value))
    return _as_object(fields)


def _read_python_list(cursor: Cursor, first_name: str) -> list[_Named]:
    calls = [(first_name, _read_keywords(cursor))]
    while not cursor.take(r",?\s*\]"):
        name = cursor.expect(r",\s*([\w.-]+)")[1]
        calls.append((name, _read_keywords(cursor)))
    return calls


def _read_keywords(cursor: Cursor) -> Json:
    keywords = cursor.take_brackets("(")[1:-1]
    if _PYTHON_ESCAPE.search(keywords):
        raise NotACall
    arguments: Json = read_leniently(f"{{{keywords}}}")
    return arguments


def _read_elements(cursor: Cursor, parent: str, depth: int) -> list[tuple[str, Any]]:
    """Read the elements inside `parent`, and its closing tag."""
    if depth > _DEEPEST:
        raise NotACall
    children: list[tuple[str, Any]] = []
    while True:
        closes, name = cursor.expect(rf"{MINIMAX_TAG}(/?)([^<>]+)>").groups()
        if closes and name == parent:
            return children
        if closes:
            raise NotACall
        children.append((name, _read_element(cursor, name, depth)))


def _read_element(cursor: Cursor, name: str, depth: int) -> Any:
    """Read what is inside an element: text, a list of elements called `item`, or an object's fields."""
    text = cursor.take_until(f"(?={MINIMAX_TAG})")
    children = _read_elements(cursor, name, depth + 1)
    if not children:
        return text
    if text.strip():
        raise NotACall
    if all(key == "item" for key, _ in children):
        return [value for _, value in children]
    return _as_object(children)


def _as_object(fields: list[tuple[str, Any]]) -> Json:
    arguments = dict(fields)
    if len(arguments) < len(fields):
        raise NotACall  # an argument was given twice
    return arguments
