"""One body, or two side by side, in rows. Fields that mean the same share a row, whatever their protocols call them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from toolbridge.exchange.report import MAX_KEPT
from toolbridge.model.json import Json
from toolbridge.proxy.views import tools
from toolbridge.proxy.views.bodies import Body
from toolbridge.proxy.views.streams import UNFINISHED
from toolbridge.proxy.views.text import beside, outline

_LONGEST_TEXT = 500
_LONGEST_IN_LAST_TURN = 1500
_LONGEST_WHILE_RUNNING = 2000  # so that the growing end stays above mitmweb's "Show more"
_LATEST_TURNS = 6

type Cell = list[str]


@dataclass(frozen=True, slots=True)
class Side:
    title: str
    body: Body


def grouped(client: Side, calls: list[Side]) -> list[list[Side]]:
    """The last call gave the answer, so it stands beside the client. The others follow, one by one."""
    return [[client, *calls[-1:]], *([call] for call in calls[:-1])]


def requests(sides: list[Side], renamed: dict[str, str], width: int) -> Iterator[str]:
    bodies = [side.body for side in sides]
    rows = [
        [_cell(body.remarks, MAX_KEPT) for body in bodies],
        [_cell(_pick(body, body.layout.model)) for body in bodies],
        [_cell(_other_fields(body, body.layout.in_request)) for body in bodies],
        [_cell(_pick(body, body.layout.instructions)) for body in bodies],
        [_history(body) for body in bodies],
        *_tool_rows(bodies, renamed),
    ]
    return _table(sides, rows, width)


def replies(sides: list[Side], width: int, is_running: bool) -> Iterator[str]:
    bodies = [side.body for side in sides]
    longest = _LONGEST_WHILE_RUNNING if is_running else MAX_KEPT
    rows = [
        [_cell(_pick(body, body.layout.model)) for body in bodies],
        [_cell(body.remarks, longest if body.protocol else _LONGEST_IN_LAST_TURN) for body in bodies],
        [_cell(_pick(body, (*body.layout.answer, UNFINISHED)), longest) for body in bodies],
        [_cell(_other_fields(body, (*body.layout.in_reply, UNFINISHED))) for body in bodies],
    ]
    return _table(sides, rows, width)


def _table(sides: list[Side], rows: list[list[Cell]], width: int) -> Iterator[str]:
    yield "═" * width
    yield from beside([[side.title] for side in sides], width)
    yield "═" * width
    for row in rows:
        if any(row):
            yield from beside([*row], width)
            yield "─" * width
    yield ""


def _cell(fields: Json, longest: int = _LONGEST_TEXT) -> Cell:
    return list(outline(fields, longest)) if fields else []


def _pick(body: Body, names: Iterable[str]) -> Json:
    return {name: body.fields[name] for name in names if name in body.fields}


def _other_fields(body: Body, names: tuple[str, ...]) -> Json:
    return {name: value for name, value in body.fields.items() if name not in names}


def _history(body: Body) -> Cell:
    """The first entry and the latest ones. The last is the likeliest to be looked for, so more of it is shown."""
    lines: Cell = []
    for name, entries in _pick(body, body.layout.history).items():
        if not (entries and isinstance(entries, list)):
            lines += _cell({name: entries}, _LONGEST_IN_LAST_TURN)
            continue
        *earlier, last = entries
        skipped = len(earlier) - _LATEST_TURNS
        if skipped > 1:
            earlier = [earlier[0], f"… ({skipped:,} more entries)", *earlier[1 + skipped :]]
        lines.append(f"{name}:")
        for entry in earlier:
            lines += outline(entry, _LONGEST_TEXT, "  - ")
        lines += outline(last, _LONGEST_IN_LAST_TURN, "  - ")
    return lines


def _tool_rows(bodies: list[Body], renamed: dict[str, str]) -> list[list[Cell]]:
    """A row for each tool and its counterpart. With no second side to pair them with, they are shown as they stand."""
    readable = [request for request in map(Body.as_request, bodies) if request]
    if len(readable) != 2:
        return [[_cell(_pick(body, body.layout.tools)) for body in bodies]]
    client, upstream = readable
    return [[_cell(asked), _cell(sent)] for asked, sent in tools.paired(client, upstream, renamed)]
