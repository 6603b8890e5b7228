"""Checks a value against a client's JSON Schema.

`jsonschema-rs` does the work, because it reads patterns as ECMAScript does and can match them in linear time. It takes
a while to import, so it is imported when the first schema is checked.
"""

import time
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json
from toolbridge.rules.schemas.patterns import PatternKeyword, Stopwatch
from toolbridge.rules.schemas.walking import walk

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, ValidatorMap

type Path = list[str | int]

# Tried in turn on a schema that cannot be read as it stands. The second allows a list in `items`.
_OTHER_DIALECTS = ("https://json-schema.org/draft/2020-12/schema", "https://json-schema.org/draft/2019-09/schema")
_LONGEST_PHRASE = 200
_SECONDS_TO_EXPLAIN = 0.1
_DEADLINE = "x-toolbridge-deadline"
_UNEXPLAINED = "the value does not fit the schema"


def checker(schema: Json) -> Callable[[object], str | None]:
    """Return a function that gives None for a value that fits `schema`, or else says where and why it does not.

    Raises `malformed_request` if the schema cannot be used. No reference is ever fetched, and `format` is not asserted.
    """
    return _compiled(schema).check


def is_valid(value: object, schema: Json) -> bool:
    """Whether `checker` would find nothing wrong. It is quicker for a value that does not fit."""
    return _compiled(schema).check(value, explains=False) is None


def _compiled(schema: Json) -> "_Checker":
    problems = []
    for reading in (schema, *(schema | {"$schema": dialect} for dialect in _OTHER_DIALECTS)):
        try:
            return _Checker(reading)
        except ValueError as error:
            problems.append(_describe(error))
    raise Failure(Code.malformed_request, f"the JSON schema cannot be used: {problems[0]}")


class _Checker:
    def __init__(self, schema: Json) -> None:
        import jsonschema_rs

        self._schema = schema
        self._stopwatch = Stopwatch()
        self._keywords: dict[str, Any] = {"pattern": partial(PatternKeyword, self._stopwatch)}
        self._options: dict[str, Any] = {
            "offline": True,
            "validate_formats": False,
            "mask": "the value",  # in messages, as the value may be long
            "pattern_options": jsonschema_rs.RegexOptions(),
        }
        self._validator = jsonschema_rs.validator_for(schema, keywords=self._keywords, **self._options)

    def check(self, value: object, explains: bool = True) -> str | None:
        self._stopwatch.reset()
        try:
            fits = self._validator.is_valid(value)
        except ValueError as error:  # it is not JSON, or nests too deeply
            return _describe(error)
        if self._stopwatch.stopped_in is not None:
            return f"matching the pattern `{_shorten(self._stopwatch.stopped_in)}` takes too long"
        if fits:
            return None
        return self._explain(value) if explains else _UNEXPLAINED

    def _explain(self, value: object) -> str:
        """Say where a value first departs from the schema, going no further than a union that it does not fit.

        The library would collect the errors of every branch, which takes exponential time where unions nest. It also
        checks a part that fits once for each way that leads to it, so every subschema is made to watch the clock.
        """
        import jsonschema_rs

        unions: dict[str, Any] = dict.fromkeys(("anyOf", "oneOf"), partial(_UnionKeyword, self._subschemas))
        timed = deepcopy(self._schema)
        for subschema in walk(timed):
            subschema[_DEADLINE] = True
        deadline = _Deadline()
        keywords: dict[str, Any] = self._keywords | unions | {_DEADLINE: partial(_DeadlineKeyword, deadline)}
        try:
            jsonschema_rs.validate(timed, value, keywords=keywords, **self._options)
        except ValueError as error:
            return _UNEXPLAINED if deadline.has_passed else _describe(error)
        return _UNEXPLAINED

    @cached_property
    def _subschemas(self) -> "ValidatorMap":
        import jsonschema_rs

        return jsonschema_rs.validator_map_for(self._schema, keywords=self._keywords, **self._options)


class _UnionKeyword:
    """`anyOf` or `oneOf`, with a verdict that does not say what is wrong in each branch."""

    def __init__(self, subschemas: "ValidatorMap", parent: Json, branches: list[Any], path: Path) -> None:
        self._keyword = path[-1]
        self._branches = [subschemas.get("#" + _pointer([*path, index])) for index in range(len(branches))]

    def validate(self, value: object) -> None:
        fitting = sum(branch is None or branch.is_valid(value) for branch in self._branches)
        if fitting == 0:
            raise ValueError(f"the value fits no branch of `{self._keyword}`")
        if fitting > 1 and self._keyword == "oneOf":
            raise ValueError("the value fits more than one branch of `oneOf`")


class _Deadline:
    """The end of the time for one explanation. It runs from the first check, so compiling the schema is free."""

    def __init__(self) -> None:
        self.has_passed = False
        self._end: float | None = None

    def check(self) -> None:
        now = time.thread_time()
        self._end = self._end or now + _SECONDS_TO_EXPLAIN
        if now > self._end:
            self.has_passed = True
            raise ValueError("the time is up")


class _DeadlineKeyword:
    """A keyword that fits every value until the deadline, and then none, which ends the search for the first error."""

    def __init__(self, deadline: _Deadline, parent: Json, setting: bool, path: Path) -> None:
        self._deadline = deadline

    def validate(self, value: object) -> None:
        self._deadline.check()


def _describe(error: "ValueError | ValidationError") -> str:
    message = getattr(error, "message", str(error))
    quotes_subschema = _DEADLINE in message  # only that of `not` is ever quoted
    why = "the value is one that `not` rules out" if quotes_subschema else _shorten(message)
    where = _shorten(_pointer(getattr(error, "instance_path", [])))
    return f"at `{where}`, {why}" if where else why


def _pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def _shorten(text: str) -> str:
    line = " ".join(text.splitlines())
    return line if len(line) <= _LONGEST_PHRASE else line[:_LONGEST_PHRASE] + "…"
