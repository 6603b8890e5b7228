"""JSON as plain text for people, in one column or two. A content view can give mitmproxy nothing but text."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from os.path import commonprefix

from toolbridge.model.json import dumps

_URL_OR_BASE64 = re.compile(r"https?://\S+|(?P<base64>[\w+/=-]{200,})", re.ASCII)
_WORD_BREAK = re.compile(r"[/_-]+")
_LONGEST_WORDS = 16  # on average, in a path or a name. Base64 has a break in 32 characters or more.
_SHOWN_OF_BASE64 = 24
# These would drive a terminal, or reorder the text of the other column.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDE = re.compile(r"[\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\U0001f300-\U0001faff]")
_FILLER = "\0"  # stands for the second cell of a wide character
_DIVIDER = " │ "
_NARROWEST_COLUMN = 20


def outline(value: object, longest: int, lead: str = "") -> Iterator[str]:
    """Like YAML, but text is never quoted or escaped, and loses its middle if it has over `longest` characters.

    `lead` is what stands before the value on its first line: the indent, and then a key or a list's dash.
    """
    follows_key = lead.endswith(": ")
    indent = " " * _indent_of(lead)
    if follows_key:
        indent += "  "

    if isinstance(value, str):
        first, *others = shorten(value, longest).splitlines() or ['""']
        yield lead + first
        yield from (f"{indent}¦ {line}" for line in others)  # so that text cannot pass for a field
    elif value and isinstance(value, dict | list):
        if follows_key:
            yield lead.rstrip()
            lead = indent
        for label, item in _labelled(value):
            yield from outline(item, longest, lead + label)
            lead = indent
    else:
        yield lead + dumps(value).decode()


def _labelled(value: dict[str, object] | list[object]) -> list[tuple[str, object]]:
    if isinstance(value, dict):
        return [(f"{key}: ", item) for key, item in value.items()]
    return [("- ", item) for item in value]


def _indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" -"))


def shorten(text: str, longest: int) -> str:
    """Keep the start and the end of a long text, since a prompt's question usually comes last."""
    text = _URL_OR_BASE64.sub(_without_base64, text)
    if len(text) <= longest:
        return text
    half = longest // 2
    return f"{text[:half]} … ({len(text) - 2 * half:,} more characters) … {text[-half:]}"


def _without_base64(found: re.Match[str]) -> str:
    """Cut a signature, encrypted reasoning or an image. A long URL or path stays whole."""
    run = found[0]
    if not found["base64"] or len(_WORD_BREAK.findall(run)) * _LONGEST_WORDS > len(run):
        return run
    return f"{run[:_SHOWN_OF_BASE64]}… ({len(run):,} characters)"


def first_difference(one: str, other: str) -> int:
    """How many characters two texts have in common at their start."""
    return len(commonprefix([one, other]))  # noqa: RUF071, since these are not paths


def beside(columns: list[Iterable[str]], width: int) -> Iterator[str]:
    """Wrap each column's lines, and put the columns side by side in `width` characters."""
    room = width - len(_DIVIDER) * (len(columns) - 1)
    each = max(_NARROWEST_COLUMN, room // len(columns))
    for cells in zip_longest(*(_wrapped(column, each) for column in columns), fillvalue=""):
        yield _DIVIDER.join(cell.ljust(each) for cell in cells).replace(_FILLER, "").rstrip()


def _wrapped(lines: Iterable[str], width: int) -> Iterator[str]:
    """Wrap with a hanging indent. textwrap takes seconds over a long stream, and every request waits for a view."""
    for given in lines:
        line = _printable(given)
        if len(line) <= width:
            yield line
            continue
        hang = min(_indent_of(line) + 2, width // 2)
        room = width - hang
        up_to_a_space, up_to_the_edge = rf".{{{room // 2},{room}}}(?= |$)", rf".{{1,{room}}}(?!{_FILLER})"
        first, *others = re.findall(f"{up_to_a_space}|{up_to_the_edge}", line[hang:])
        yield line[:hang] + first
        yield from (" " * hang + piece.removeprefix(" ") for piece in others)


def _printable(line: str) -> str:
    """The line with its control characters escaped, and as many characters as it takes cells."""
    line = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], line.expandtabs(4))
    return _WIDE.sub(rf"\g<0>{_FILLER}", line)
