"""JSON as plain text for people, in one column or two. A content view can give mitmproxy nothing but text."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from toolbridge.model.json import dumps

_OPAQUE = re.compile(r"[\w+/=.:-]{200,}", re.ASCII)  # signatures, encrypted reasoning and images
# These would drive a terminal, or reorder the text of the other column.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WIDE = re.compile(r"[\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\U0001f300-\U0001faff]")


def outline(value: object, longest: int, lead: str = "") -> Iterator[str]:
    """Like YAML, but text is never quoted or escaped. It is cut after `longest` characters."""
    indent = " " * (len(lead) - len(lead.lstrip(" -")) + 2 * lead.endswith(": "))
    if isinstance(value, str):
        text = _OPAQUE.sub(lambda run: _cut(run[0], 24), value)
        first, *others = _cut(text, longest).splitlines() or ['""']
        yield lead + first
        yield from (f"{indent}¦ {line}" for line in others)  # so that text cannot pass for a field
    elif value and isinstance(value, dict | list):
        if lead.endswith(": "):
            yield lead.rstrip()
            lead = indent
        items = [(f"{key}: ", v) for key, v in value.items()] if isinstance(value, dict) else [("- ", v) for v in value]
        for label, item in items:
            yield from outline(item, longest, lead + label)
            lead = indent
    else:
        yield lead + dumps(value).decode()


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}… ({len(text):,} characters)"


def beside(columns: list[Iterable[str]], width: int) -> Iterator[str]:
    each = max(20, (width + 3) // len(columns) - 3)
    for cells in zip_longest(*(_wrapped(column, each) for column in columns), fillvalue=""):
        yield " │ ".join(cell.ljust(each) for cell in cells).replace("\0", "").rstrip()


def _wrapped(lines: Iterable[str], width: int) -> Iterator[str]:
    """textwrap takes seconds over a long stream, and every request waits while a view is made."""
    for line in lines:
        line = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], line.expandtabs(4))
        line = _WIDE.sub("\\g<0>\0", line)  # the filler stands for its second cell
        if len(line) <= width:
            yield line
            continue
        hang = min(len(line) - len(line.lstrip(" -")) + 2, width // 2)
        room = width - hang
        for index, piece in enumerate(
            re.findall(rf"(.{{{room // 2},{room}}}(?= |$)|.{{1,{room}}}(?!\0))", line[hang:])
        ):
            yield " " * hang + piece.removeprefix(" ") if index else line[:hang] + piece
