"""toolbridge beside other bridges. Bare mitmdump shows what mitmproxy costs before an addon does any work."""

import os
from dataclasses import dataclass
from statistics import median

from tests.benchmarks.measure import measure
from tests.benchmarks.report import Ratio, Report, spread, table
from tests.benchmarks.targets import PEERS, TARGETS, Setup
from tests.benchmarks.workloads import WORKLOADS

PAIRS = [("messages", "responses"), ("responses", "chat")]
ROUNDS = 5
NAMES = {"toolbridge": "toolbridge", "litellm": "LiteLLM", "ccr": "claude-code-router", "mitmdump": "bare mitmdump"}


@dataclass(frozen=True)
class Row:
    label: str
    unit: str
    workload: str
    gauge: str
    target: float  # for toolbridge's figure over the best peer's
    more_is_better: bool = False

    def cost(self, figure):
        return 1 / figure if self.more_is_better else figure


ROWS = [
    Row("Burst, CPU per event", "µs", "burst", "us_per_event", 0.5),
    Row("Paced at 1 ms, CPU per event", "µs", "paced", "us_per_event", 0.5),
    Row("Small request, CPU", "ms", "small", "ms_per_request", 0.5),
    Row("Small request, added time to first token", "ms", "small", "added_ms", 0.5),
    Row("1 MB history, CPU", "ms", "history", "ms_per_request", 0.2),
    Row("1 MB history, added time to first token", "ms", "history", "added_ms", 0.2),
    Row("50 streams", "events/s", "concurrent", "events_per_s", 2, more_is_better=True),
    Row("Peak memory", "MiB", "memory", "peak_mib", 0.4),
    Row("Start-up, until the port opens", "s", "start-up", "port_s", 1),
    Row("Start-up, until the first reply", "s", "start-up", "wall_s", 1),
]


def run(options):
    targets = options.targets or [name for name in TARGETS if name not in PEERS or os.environ.get("PEERS")]
    rows = [row for row in ROWS if not options.workloads or row.workload in options.workloads]
    workloads = list(dict.fromkeys(row.workload for row in rows if row.workload in WORKLOADS))
    rounds = options.rounds or ROUNDS
    starts = rounds if any(row.workload == "start-up" for row in rows) else 1

    report = Report("Beside other bridges", axis="toolbridge's cost over the best peer's")
    for pair in options.pairs or PAIRS:
        setups = [Setup(target, *pair) for target in targets]
        results = measure(setups, workloads, rounds, starts)
        report.add_results(results)
        lines = []
        for row in rows:
            samples = {setup.target: results[setup].samples(row.workload, row.gauge) for setup in setups}
            ratio = _ratio(row, samples)
            lines.append([f"{row.label} ({row.unit})", *map(spread, samples.values()), *_verdict(row, ratio)])
            if ratio is not None:
                report.ratios.append(Ratio(row.label, setups[0].pair, row.cost(ratio), row.cost(row.target)))
        report.sections.append(table([setups[0].pair, *map(NAMES.get, targets), "Ratio", "Target", "Met"], lines))
    return report


def _ratio(row, samples):
    peers = [median(samples[name]) for name in PEERS if samples.get(name)]
    return median(samples["toolbridge"]) / min(peers, key=row.cost) if peers and samples.get("toolbridge") else None


def _verdict(row, ratio):
    target = f"{'≥' if row.more_is_better else '≤'} {row.target}"
    if ratio is None:
        return ["", target, ""]
    return [f"**{ratio:.2f}**", target, "yes" if row.cost(ratio) <= row.cost(row.target) else "no"]
