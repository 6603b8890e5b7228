"""The settings file: its shape, and errors that name the file, the key and the fix."""

import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError

from toolbridge.config.profile_table import profile_table
from toolbridge.profile.sections import Effort

type Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
type Strings = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class BadSetting(Exception):
    """A setting that cannot be used. The message names the key and the fix."""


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


def read_settings(path: Path) -> Settings:
    """Read a TOML file and check its shape. Its routes and upstreams are checked when a Router is built."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        table = tomllib.loads(text)
    except OSError as error:
        raise BadSetting(f"cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BadSetting("is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise BadSetting(f"is not valid TOML: {error}.{_slip(text, error)}") from error
    with validating():
        return Settings.model_validate(table)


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
    if name and (not re.fullmatch(r"[A-Za-z_]\w*", name) or re.search(r"(?=[^_]*\d)[^_]{20}", name)):
        raise BadSetting(f'{place}: give the variable\'s bare name, as in "MY_KEY", and not the key itself.')


@contextmanager
def validating(*table: str) -> Iterator[None]:
    """Turn pydantic's complaint about something in `table` into a BadSetting. It never quotes a value."""
    try:
        yield
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and is the better thing to report.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        steps = (*table, *first["loc"])
        key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
        problem = f"{first['msg']}."
        if first["type"] == "missing":
            problem = "is missing. Add it."
        elif first["type"] == "extra_forbidden":
            problem = f"is not a setting. {_place(str(steps[-1]), str(steps[0]))}"
        elif first["type"] in ("list_type", "dict_type") and not table and len(steps) < 3 and steps[0] in _HEADINGS:
            problem = f"begin each with {_HEADINGS[str(steps[0])]}."
        elif first["type"] == "string_pattern_mismatch" and re.search(r"\.(default_)?headers\.", key):
            problem = "holds a line break, or a character that a header cannot carry."
        raise BadSetting(f"{key}: {problem}") from None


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
