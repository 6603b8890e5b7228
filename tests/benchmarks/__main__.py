"""The command line. It ends with status 1 if a reply was wrong; a missed target is only reported."""

import argparse
import importlib.util
import json
import os
import sys
from itertools import product

from tests import benchmarks
from tests.benchmarks import load, matrix, peers
from tests.benchmarks.targets import ENTRIES, TARGETS
from tests.benchmarks.workloads import WORKLOADS
from tests.support.isolation import is_isolated, isolate
from tests.support.wire import PROTOCOLS

PARTS = {"peers": peers, "matrix": matrix, "load": load}


def parse_options():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks",
        description=benchmarks.__doc__.partition("\n\norders")[0],
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    def add_list(*flags, choices, meaning):
        parser.add_argument(*flags, nargs="+", choices=choices, metavar="NAME", help=f"{meaning}: %(choices)s")

    pairs = {":".join(pair): pair for pair in product(PROTOCOLS, repeat=2)}
    parser.add_argument("part", nargs="?", choices=PARTS)
    add_list("-t", "--targets", choices=TARGETS, meaning="for peers")
    add_list("-w", "--workloads", choices=[*WORKLOADS, "memory", "start-up"], meaning="for peers and matrix")
    add_list("-p", "--pairs", choices=pairs, meaning="client:upstream, for peers and matrix")
    add_list("-e", "--entries", choices=ENTRIES, meaning="ways in, for matrix")
    parser.add_argument("-r", "--rounds", type=int, help=f"default: {peers.ROUNDS} (peers), {matrix.ROUNDS} (matrix)")
    parser.add_argument("--streams", type=int, default=load.STREAMS, help="for load; default: %(default)s")
    parser.add_argument("--requests", type=int, default=load.REQUESTS, help="for load; default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print every sample as JSON; the tables go to stderr")
    parser.add_argument("--plot", metavar="FILE.svg", help="draw the ratios")
    options = parser.parse_args()
    options.pairs = [pairs[name] for name in options.pairs or []]
    if options.plot and not importlib.util.find_spec("matplotlib"):
        parser.error("--plot needs matplotlib: use `uv run --with matplotlib`")
    return options


def main():
    options = parse_options()
    isolate()
    if not is_isolated():
        sys.exit("The benchmark runs only in a network namespace of its own, and this system refused to make one.")

    reports = {}
    for name in [options.part] if options.part else ["peers", "matrix"]:
        before = os.getloadavg()[0]
        report = reports[name] = PARTS[name].run(options)
        report.sections.append(f"{os.cpu_count()} cores; load average {before:.2f}, then {os.getloadavg()[0]:.2f}.")
        print(report.markdown(), end="\n\n", file=sys.stderr if options.json else sys.stdout, flush=True)

    if options.json:
        print(json.dumps({name: report.data() for name, report in reports.items()}, indent=1))
    if options.plot:
        from tests.benchmarks import plot

        if not (plotted := [report for report in reports.values() if report.ratios]):
            sys.exit("There are no ratios to plot.")
        plot.draw(plotted, options.plot)
    return any(report.errors for report in reports.values())


if __name__ == "__main__":
    sys.exit(main())
