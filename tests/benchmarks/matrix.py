"""toolbridge on inputs that it was not tuned to. Each CPU cost is set against the nearest tuned one."""

from dataclasses import dataclass, replace
from itertools import product

from tests.benchmarks.measure import measure
from tests.benchmarks.report import Report, number, ratio, table
from tests.benchmarks.targets import ENTRIES, Setup
from tests.support.wire import PROTOCOLS

TUNED = Setup("toolbridge", "messages", "responses")
ROUNDS, QUICK_ROUNDS = 7, 1
LIMIT = 2  # a larger ratio is printed in bold
UNITS = {"us_per_event": "µs/event", "ms_per_request": "ms", "ms_per_mb": "ms/MB"}


@dataclass(frozen=True)
class Column:
    label: str
    workload: str
    gauge: str
    base: str  # the workload of the tuned setup that it is set against


STREAMS = [
    Column("Text", "burst", "us_per_event", "burst"),
    Column("Tool arguments", "arguments", "us_per_event", "burst"),
    Column("Reasoning", "reasoning", "us_per_event", "burst"),
    Column("Search", "search", "us_per_event", "burst"),
    Column("JSON reply", "json", "us_per_event", "burst"),
    Column("Paced text", "paced", "us_per_event", "paced"),
]
# These are per MB of request, so where cost is linear a larger request has no larger a ratio.
REQUESTS = [
    Column("Small request", "small", "ms_per_request", "small"),
    Column("1 MB history", "history", "ms_per_mb", "history"),
    Column("10 MB history", "history-10", "ms_per_mb", "history"),
    Column("10 MB with images", "images", "ms_per_mb", "history"),
    Column("100 tools", "tools", "ms_per_mb", "tools"),
    Column("1,000 tools", "tools-1000", "ms_per_mb", "tools"),
]


def run(options):
    def chosen(columns):
        return [column for column in columns if not options.workloads or column.workload in options.workloads]

    setups = _setups(options)
    workloads = dict.fromkeys(name for column in chosen(STREAMS + REQUESTS) for name in (column.base, column.workload))
    rounds = options.rounds or (QUICK_ROUNDS if options.quick else ROUNDS)
    results = measure(setups, list(workloads), rounds, applies=_applies)

    report = Report("Beside the tuned case")
    report.add_results(results)
    for columns in filter(None, map(chosen, [STREAMS, REQUESTS])):
        head = ["Ratio (CPU)", *(f"{column.label} ({UNITS[column.gauge]})" for column in columns)]
        lines = [[_label(setup), *(_cell(results, setup, column) for column in columns)] for setup in setups]
        report.sections.append(table(head, lines))
    return report


def _setups(options):
    """Every pair by base URL and the tuned pair by every way in, or those that were asked for."""
    everything = not options.pairs and not options.entries
    pairs = product(PROTOCOLS, repeat=2) if everything else options.pairs or []
    entries = ENTRIES if everything else options.entries or []
    setups = [Setup("toolbridge", *pair) for pair in pairs] + [replace(TUNED, entry=entry) for entry in entries]
    return list(dict.fromkeys([TUNED, *setups]))


def _applies(setup, workload):
    return not (workload == "search" and setup.upstream == "chat")  # it has no hosted search


def _label(setup):
    return setup.pair if setup.entry == TUNED.entry else ENTRIES[setup.entry]


def _cell(results, setup, column):
    if not _applies(setup, column.workload):
        return ""
    cost = results[setup].median(column.workload, column.gauge)
    over_tuned = ratio(cost, results[TUNED].median(column.base, column.gauge))
    if over_tuned is None:
        return "failed"
    emphasis = "**" if over_tuned > LIMIT else ""
    return f"{emphasis}{over_tuned:.2f}{emphasis} ({number(cost)})"
