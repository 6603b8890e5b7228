"""A request for searches with no model around them, as Codex's `/alpha/search` takes it."""

from dataclasses import dataclass, field

from toolbridge.model.tools import WebSearch


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    domains: list[str] = field(default_factory=list)  # the model's wish, which can only narrow the user's restrictions
    days: int | None = None  # the age of the oldest page that is wanted


@dataclass(frozen=True, slots=True)
class OpenPage:
    url: str
    line: int = 0


@dataclass(frozen=True, slots=True)
class Find:
    url: str
    pattern: str


@dataclass(frozen=True, slots=True)
class Click:
    url: str
    link: int  # its number on that page


type PageCommand = OpenPage | Find | Click


@dataclass(frozen=True, slots=True)
class SearchCommands:
    restrictions: WebSearch
    queries: list[Query]
    on_pages: list[PageCommand]
    unserved: list[str]  # the names of commands that the bridge cannot carry out itself
    max_tokens: int | None  # of the whole output
