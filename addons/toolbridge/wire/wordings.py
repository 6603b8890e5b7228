"""Looking an upstream's error up in wordings.toml."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Literal

from toolbridge.model.json import Json

type Meaning = Literal["overflow", "policy", "out_of_credit", "bad_key", "unknown_model"]
type Groups = dict[str, str]  # what the named groups of a wording have matched

_LONGEST_NUMBER = 9  # digits
# Read now, since a reinstall takes the file away for a while. It is parsed when the first error comes.
_WORDINGS = files(__package__).joinpath("wordings.toml").read_text(encoding="utf-8")


@dataclass(frozen=True, slots=True)
class Rejection:
    """A cause that upstreams name, and how the bridge can adjust a request to it. wordings.toml explains the keys."""

    words: list[str]
    sent: str | None = None
    set: Json = field(default_factory=dict)
    derive: str | None = None
    fields: list[str] = field(default_factory=list)
    once: bool = False


@cache
def _table() -> Json:
    return tomllib.loads(_WORDINGS)


@cache
def rejections() -> list[Rejection]:
    return [Rejection(**entry) for entry in _table()["rejections"]]


def droppable_hints() -> list[str]:
    return list(_table()["hints"])


def status_for(codes: Iterable[str]) -> int:
    """The status that the first known code stands for, or 0."""
    for code in codes:
        for status, known in _table()["statuses"].items():
            if code in known:
                return int(status)
    return 0


def means(text: str, meaning: Meaning) -> bool:
    return any(_search(words, text) for words in _table()["meanings"][meaning])


def rejections_in(text: str) -> Iterator[tuple[Rejection, Groups]]:
    """Each rejection whose words are in `text`, in the file's order."""
    for rejection in rejections():
        for words in rejection.words:
            if match := _search(words, text):
                yield rejection, {name: value for name, value in match.groupdict().items() if value}


def number(groups: Groups, name: str) -> int:
    """What a group of digits has matched, or 0 if it has not, or is too long to be a count of anything."""
    digits = groups.get(name, "0")
    return int(digits) if len(digits) <= _LONGEST_NUMBER else 0


def _search(words: str, text: str) -> re.Match[str] | None:
    return re.search(words, text, re.IGNORECASE | re.DOTALL)
