"""A page as numbered lines with numbered links, for a model that opens it piece by piece.

The numbers depend on the page's text alone. So a later request can name a line or a link, and nothing is stored.
A page may be long, so these functions are called in a worker.
"""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from toolbridge.model.pages import Page
from toolbridge.rules.pages.urls import URL_PATTERN
from toolbridge.rules.pages.wording import quoted

_CODE_OR_LINK = re.compile(
    r"^ *+```.*+\n(?:(?! *+```).*+\n)*+ *+```"
    rf'|\[(?P<words>(?:[^\[\]]|\[[^\[\]]*+\])*+)\]\(<?(?P<url>{URL_PATTERN})>?(?: "[^"\n]*+")?\)',
    re.MULTILINE,
)
_MARKUP = re.compile(r"【\d+†|[】*`\\]")
_LONGEST_LINE = 1000  # characters
_LINES_SHOWN, _CHARACTERS_SHOWN = 200, 16_000  # by one command
_LEAD_IN = 5  # lines before the one that was asked for
_MOST_MATCHES, _AROUND_A_MATCH = 20, 2


def link_target(page: Page, number: int) -> str | None:
    """The URL of the link with this number, if there is one."""
    _, links = _numbered(page.text)
    return links[number] if 0 <= number < len(links) else None


def show_from(page: Page, line: int) -> str:
    """A screenful of a page, from a little before `line`."""
    lines, _ = _numbered(page.text)
    if line >= len(lines) and line > 0:
        return f"toolbridge: {page.url} has only {len(lines)} lines."
    first = max(0, line - _LEAD_IN)
    shown = _listed(lines, range(first, len(lines)))
    summary = f"Total lines: {len(lines)}."
    if first + len(shown) < len(lines):
        summary += f" To read on, `open` the URL with `lineno` {first + len(shown)}."
    return "\n".join([quoted(page, "\n".join(shown)), summary, "To `click` link 【N†…】, give the URL and N."])


def show_matches(page: Page, pattern: str) -> str:
    """The lines on which a phrase begins, each with its neighbours. Case, spacing and markup make no difference."""
    lines, _ = _numbered(page.text)
    matches = _matching_lines(lines, _plain(pattern))
    if not matches:
        return f'Nothing in {page.url} matches "{pattern}". Total lines: {len(lines)}.'
    near = {line + step for line in matches[:_MOST_MATCHES] for step in range(-_AROUND_A_MATCH, _AROUND_A_MATCH + 1)}
    shown = _listed(lines, sorted(line for line in near if 0 <= line < len(lines)))
    places = ", ".join(f"L{line}" for line in matches[:_MOST_MATCHES])
    if len(matches) > _MOST_MATCHES:
        places += f" and {len(matches) - _MOST_MATCHES} more"
    return "\n".join([quoted(page, "\n".join(shown)), f'"{pattern}" is on {places}. Total lines: {len(lines)}.'])


def _numbered(text: str) -> tuple[list[str], list[str]]:
    """A text's lines, in which each link outside code has a number in place of its URL, and those URLs."""
    numbers: dict[str, int] = {}

    def with_number(found: re.Match[str]) -> str:
        if found["url"] is None:
            return found[0]
        return f"【{numbers.setdefault(found['url'], len(numbers))}†{found['words']}】"

    lines: list[str] = []
    for line in _CODE_OR_LINK.sub(with_number, text).splitlines():
        if len(line) > _LONGEST_LINE:
            lines += textwrap.wrap(line, _LONGEST_LINE, break_on_hyphens=False)
        elif line.strip():
            lines.append(line)
    return lines, list(numbers)


def _listed(lines: list[str], wanted: Iterable[int]) -> list[str]:
    """As many of the wanted lines as one command shows, each after its number."""
    shown: list[str] = []
    size = 0
    for number in wanted:
        if len(shown) >= _LINES_SHOWN or size >= _CHARACTERS_SHOWN:
            break
        shown.append(f"L{number}: {lines[number]}")
        size += len(shown[-1])
    return shown


def _plain(text: str) -> str:
    """Text as it is compared: in one case, with no markup, and with no spaces, since a line may break anywhere."""
    return "".join(_MARKUP.sub("", text).casefold().split())


def _matching_lines(lines: list[str], phrase: str) -> list[int]:
    if not phrase:
        return []
    plain = [_plain(line) for line in lines]
    ends = list(accumulate(map(len, plain)))
    starts = (found.start() for found in re.finditer(re.escape(phrase), "".join(plain)))
    return list(dict.fromkeys(bisect_right(ends, start) for start in starts))
