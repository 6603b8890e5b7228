"""The settings file: its shape, and errors that name the file, the key and the fix."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError

from toolbridge.config.profile_table import profile_table
from toolbridge.model.effort import Effort
from toolbridge.model.json import Json

type Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
type Strings = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
type _Steps = tuple[str | int, ...]  # the keys and indexes that lead to a value


class BadSetting(Exception):
    """Settings that cannot be used. The message has a line for each mistake, which names the key and the fix."""

    def __init__(self, *mistakes: str) -> None:
        super().__init__("\n".join(mistakes))
        self.mistakes = mistakes


class Mistakes:
    """Gathers the mistakes of several checks, so that the user can correct all of them in one edit."""

    def __init__(self) -> None:
        self._found: list[str] = []

    @contextmanager
    def noted(self) -> Iterator[None]:
        """A mistake in the block ends only the block."""
        try:
            yield
        except BadSetting as error:
            self._found += error.mistakes

    def raise_any(self) -> None:
        if self._found:
            raise BadSetting(*dict.fromkeys(self._found))


class Route(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str = "*"
    """A glob on the client's model. The first route that matches wins."""
    to: Annotated[Strings, Field(min_length=1)]
    """`UPSTREAM/MODEL`, or `UPSTREAM` to keep the client's model. In a list, later entries are fallbacks."""
    search: Strings = []
    """The search engine or `UPSTREAM/MODEL` that runs web search for this route. Later entries are fallbacks."""
    vision: str | None = None
    """The `UPSTREAM/MODEL` that describes images for a model that takes none."""
    max_output_tokens: PositiveInt | None = None
    """Overrides the profile's value for the models in `to`."""
    context_window: PositiveInt | None = None
    """Overrides the profile's value for the models in `to`."""
    efforts: list[Effort] | None = None
    """Overrides the profile's value for the models in `to`."""


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    upstreams: dict[str, dict[str, Any]] = {}
    """Upstreams by name. Each names a `profile` and may override any of its values."""
    routes: list[Route] = []
    """Which upstream serves which model."""
    intercept: Strings = []
    """Hosts to claim beside `api.anthropic.com`, `api.openai.com` and `chatgpt.com`."""
    client_key_env: Annotated[str, Field(min_length=1)] | None = None
    """The environment variable with the key that clients must send. It lets other machines in."""
    connect_timeout: Seconds = 10
    """Seconds to reach an upstream, TLS included."""
    timeout: Seconds = 600
    """Seconds that an upstream may be silent, before its headers or in mid-reply."""
    keep_alive: Seconds = 15
    """Seconds of silence toward a streaming client before it gets a keep-alive."""


def read_settings(path: Path, mistakes: Mistakes) -> Settings:
    """Read a TOML file and check its shape. Its routes and upstreams are checked when a Router is built.

    Values of the wrong shape are noted in `mistakes` and left out, so that the rest can still be checked.
    """
    table = _read_toml(path)
    with mistakes.noted(), validating():
        return Settings.model_validate(table)

    values = _sound_values(Settings, table, required={})
    if isinstance(table.get("routes"), list):
        values["routes"] = [_sound_route(entry) for entry in table["routes"]]
    return Settings.model_construct(**values)


def _sound_route(entry: object) -> Route:
    """What is right in a route. One with nothing right keeps its place, so that later ones keep their numbers."""
    values = _sound_values(Route, entry, required={"to": "any"}) if isinstance(entry, dict) else {}
    values.setdefault("to", [])
    return Route.model_construct(**values)


def _sound_values(shape: type[BaseModel], table: Json, required: Json) -> Json:
    """Those of a table's values that are valid, each by itself."""
    values = {}
    for key, value in table.items():
        with suppress(ValidationError):
            values[key] = getattr(shape.model_validate(required | {key: value}), key)
    return values


def _read_toml(path: Path) -> Json:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise BadSetting(f"cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadSetting("is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise BadSetting(f"is not valid TOML: {error}.{_slip(text, error)}") from error


_SLIPS = {
    r"^\s*```": "Remove the Markdown fence.",
    r"[\u2018\u2019\u201c\u201d]": "Use straight quotes.",
    r"[\u00a0\u200b]": "That line holds an invisible character. Type it again.",
    r'"[^"]*\\': "Put text with backslashes in 'single quotes'.",
}


def _slip(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Advice on the likely cause of a TOML error, if there is any. It never quotes the line, which may hold a key."""
    lines = text.split("\n")
    place = re.search(r"at line (\d+)", str(error))
    line = lines[int(place[1]) - 1] if place else lines[-1]
    for pattern, fix in _SLIPS.items():
        if re.search(pattern, line):
            return f" {fix}"
    return ""


def check_variable(name: str | None, place: str) -> None:
    """Refuse a variable's name that looks like a key. It would be printed, as a variable that is not set."""
    if name and "," in name:
        raise BadSetting(f'{place}: name one variable in each pair of quotes, as in api_key_env = ["KEY_A", "KEY_B"].')
    if name and (not re.fullmatch(r"[A-Za-z_]\w*", name) or re.search(r"(?=[^_]*\d)[^_]{20}", name)):
        raise BadSetting(f'{place}: give the variable\'s bare name, as in "MY_KEY", and not the key itself.')


@contextmanager
def validating(*table: str) -> Iterator[None]:
    """Turn pydantic's complaints about something in `table` into a BadSetting. It never quotes a value."""
    try:
        yield
    except ValidationError as error:
        problems: dict[str, str] = {}
        missing: list[_Steps] = []
        for found in error.errors():
            steps = (*table, *takewhile(_is_key_or_index, found["loc"]))
            if found["type"] == "missing":
                missing.append(steps)
            else:
                problems.setdefault(_spelled(steps), _problem(steps, found["type"], found["msg"]))
        for steps in missing:
            if not _is_misspelt(steps, problems):
                problems[_spelled(steps)] = "is missing. Add it."
        raise BadSetting(*(f"{key}: {problem}" for key, problem in problems.items())) from None


def _is_key_or_index(step: str | int) -> bool:
    """Where a setting takes a text or a list, pydantic complains once for each, under that type's name."""
    return step not in ("str", "list[str]")


def _spelled(steps: _Steps) -> str:
    """A place in the file, such as `routes[0].to`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")


def _problem(steps: _Steps, kind: str, pydantics_words: str) -> str:
    if kind == "extra_forbidden":
        return f"is not a setting. {_place(str(steps[-1]), str(steps[0]))}"
    if kind in ("list_type", "dict_type") and len(steps) < 3 and steps[0] in _HEADINGS:
        return f"begin each with {_HEADINGS[str(steps[0])]}."
    if kind == "string_pattern_mismatch" and re.search(r"\.(default_)?headers\.", _spelled(steps)):
        return "holds a line break, or a character that a header cannot carry."
    return f"{pydantics_words}."


def _is_misspelt(missing: _Steps, problems: dict[str, str]) -> bool:
    """Whether another key in the same table was meant to be the missing one. That is then just one mistake."""
    table, offer = _spelled(missing[:-1]), f'Did you mean "{missing[-1]}"?'
    return any(key.startswith(f"{table}.") and offer in problem for key, problem in problems.items())


_HEADINGS = {"routes": "[[routes]]", "upstreams": "[upstreams.NAME]"}


def _place(key: str, table: str) -> str:
    """Where a key that is unknown in `table` belongs, or what it may be a misspelling of."""
    keys = {"routes": [*Route.model_fields], "upstreams": [*profile_table().model_fields, "profile", "models"]}
    if table in keys and key in Settings.model_fields:
        return "Move it above the first table."
    for other, heading in _HEADINGS.items():
        if key in keys[other]:
            return f"Move it under {heading}."
    return suggest(key, keys.get(table, Settings.model_fields))


def suggest(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or all of them if none is close."""
    known = list(dict.fromkeys(known))
    close = difflib.get_close_matches(unicodedata.normalize("NFKC", wrong).lower(), known, n=1)
    return f'Did you mean "{close[0]}"?' if close else f"Use one of: {', '.join(known)}."
