"""The command line. It ends with status 1 if a reply was wrong; a missed target is only reported."""

import argparse
import json
import os
import sys
import time
from itertools import product
from pathlib import Path

from tests import benchmarks
from tests.benchmarks import agents, load, matrix, peers, search, web
from tests.benchmarks.targets import ENTRIES, TARGETS
from tests.benchmarks.workloads import WORKLOADS
from tests.support.isolation import is_isolated, isolate
from tests.support.wire import PROTOCOLS

PARTS = {"agents": agents, "peers": peers, "matrix": matrix, "search": search, "load": load, "web": web}
SIDE_BY_SIDE = ["agents", "peers"]  # the parts that run when none is named
PAIRS = {":".join(pair): pair for pair in product(PROTOCOLS, repeat=2)}


def parse_options():
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks",
        description=benchmarks.__doc__.partition("\n\norders")[0],
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )

    def add_list(*flags, choices, meaning):
        parser.add_argument(*flags, nargs="+", choices=choices, metavar="NAME", help=f"{meaning}: %(choices)s")

    parser.add_argument("part", nargs="?", choices=PARTS)
    add_list("-w", "--workloads", choices=[*agents.AGENTS, *WORKLOADS, "memory", "start-up"], meaning="only these rows")
    add_list(
        "-t", "--targets", choices=[name for name in TARGETS if name != "other"], meaning="only these beside toolbridge"
    )
    add_list("-p", "--pairs", choices=PAIRS, meaning="client:upstream, for peers and matrix")
    add_list("-e", "--entries", choices=ENTRIES, meaning="ways in, for matrix")
    parser.add_argument("--against", type=checkout, metavar="CHECKOUT", help="add a column for another toolbridge")
    parser.add_argument("--quick", action="store_true", help="few rounds, too few for a peer's JIT compiler to warm")
    parser.add_argument("-r", "--rounds", type=int, help="this many rounds, in place of each part's own number")
    parser.add_argument("--streams", type=int, default=load.STREAMS, help="for load; default: %(default)s")
    parser.add_argument("--requests", type=int, default=load.REQUESTS, help="for load; default: %(default)s")
    parser.add_argument("--json", action="store_true", help="print every sample as JSON; the tables go to stderr")
    options = parser.parse_args()
    options.pairs = [PAIRS[name] for name in options.pairs or []]
    asked_for = [options.part] if options.part else SIDE_BY_SIDE
    options.parts = [name for name in asked_for if name not in SIDE_BY_SIDE or PARTS[name].chosen_rows(options)]
    if not options.parts:
        parser.error(f"none of these rows is in {' or '.join(asked_for)}: name the part that has them, such as matrix")
    return options


def checkout(argument):
    path = Path(argument).resolve()
    if not (path / ".venv/bin/toolbridge").exists():
        raise argparse.ArgumentTypeError(f"{path} has no .venv with toolbridge in it: run `uv sync` there")
    return path


def main():
    options = parse_options()
    isolate()
    if not is_isolated():
        sys.exit("The benchmark runs only in a network namespace of its own, and this system refused to make one.")

    reports = {}
    for name in options.parts:
        began, load_before = time.monotonic(), os.getloadavg()[0]
        report = reports[name] = PARTS[name].run(options)
        print(report.markdown(), end="\n\n", file=sys.stderr if options.json else sys.stdout, flush=True)
        machine = f"{os.cpu_count()} cores; load average {load_before:.2f}, then {os.getloadavg()[0]:.2f}"
        print(f"{name} took {time.monotonic() - began:.0f} s on {machine}.", file=sys.stderr)

    if options.json:
        print(json.dumps({name: report.data() for name, report in reports.items()}, indent=1, default=str))
    return any(report.errors for report in reports.values())


if __name__ == "__main__":
    sys.exit(main())
