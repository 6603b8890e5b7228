"""toolbridge beside other bridges. Bare mitmdump shows what mitmproxy costs before an addon does any work."""

from dataclasses import dataclass

from tests.benchmarks.goals import HEADINGS, Goal
from tests.benchmarks.measure import measure
from tests.benchmarks.report import Report, number, ratio, ratio_cell, table
from tests.benchmarks.targets import PEERS, TARGETS, line_up
from tests.benchmarks.workloads import WORKLOADS

PAIRS = [("messages", "responses"), ("responses", "chat")]
ROUNDS, QUICK_ROUNDS = 21, 3


@dataclass(frozen=True)
class Row:
    label: str
    workload: str
    gauge: str
    goal: Goal  # for toolbridge's figure over the best peer's


ROWS = [
    Row("Burst, CPU per event (µs)", "burst", "us_per_event", Goal("1/3", "1/2")),
    Row("Paced at 1 ms, CPU per event (µs)", "paced", "us_per_event", Goal("1/3", "1/2")),
    Row("Small request, CPU (ms)", "small", "ms_per_request", Goal("1/3", "1/2")),
    Row("Small request, added time to first token (ms)", "small", "added_ms", Goal("1/3", "1/2")),
    Row("1 MB history, CPU (ms)", "history", "ms_per_request", Goal("1/6", "1/4")),
    Row("1 MB history, added time to first token (ms)", "history", "added_ms", Goal("1/6", "1/4")),
    Row("50 streams (events/s)", "concurrent", "events_per_s", Goal("3", "1.8", sign="≥")),
    Row("Peak memory (MiB)", "memory", "peak_mib", Goal("1/3", "0.42")),
    Row("Start-up, until the first reply (s)", "start-up", "wall_s", Goal("1", "1.1")),
]


def chosen_rows(options):
    return [row for row in ROWS if not options.workloads or row.workload in options.workloads]


def run(options):
    rows = chosen_rows(options)
    workloads = list(dict.fromkeys(row.workload for row in rows if row.workload in WORKLOADS))
    rounds = options.rounds or (QUICK_ROUNDS if options.quick else ROUNDS)
    starts = rounds if any(row.workload == "start-up" for row in rows) else 1

    report = Report("Beside other bridges")
    report.sections.append(f"Medians. Rounds: {rounds}. The ratio is toolbridge's figure over the better peer's.")
    for pair in options.pairs or PAIRS:
        setups = line_up(options, pair, reference="mitmdump")
        results = measure(setups, workloads, rounds, starts)
        report.add_results(results)
        head = [setups[0].pair, *(setup.name for setup in setups), "Ratio", *HEADINGS]
        if options.against:
            head.append(f"Over the {TARGETS['other']}")
        report.sections.append(table(head, [_line(row, results) for row in rows]))
    return report


def _line(row, results):
    figures = {setup.target: found.median(row.workload, row.gauge) for setup, found in results.items()}
    ours = figures["toolbridge"]
    of_peers = [figures[peer] for peer in PEERS if figures.get(peer)]
    over_peers = ratio(ours, row.goal.best(of_peers)) if of_peers else None
    cells = [row.label, *map(number, figures.values()), ratio_cell(over_peers), *row.goal.cells(over_peers)]
    if "other" in figures:
        cells.append(ratio_cell(ratio(ours, figures["other"])))
    return cells
