"""What mitmweb costs: its memory over a long conversation, and a paced stream's CPU time beside mitmdump's."""

import sys
from contextlib import ExitStack
from statistics import median

from tests.benchmarks import replies
from tests.benchmarks.bodies import request_body
from tests.benchmarks.orders import Order
from tests.benchmarks.report import Report, number, table
from tests.benchmarks.targets import MODEL, Setup, start
from tests.benchmarks.workloads import WORKLOADS

CLIENT, UPSTREAM = "messages", "responses"
TURNS, STAGES, ROUNDS = 2000, 8, 9
LONG_TURN = Order(tools=100, calls=200)
STREAMS = {
    "paced": WORKLOADS["paced"].order,
    "paced, after a long history": Order(deltas=1000, gap_ms=1, tools=100, calls=200),
}
MAX_RATIO = 1.3


def run(options):
    report = Report("With `serve --web`")
    with ExitStack() as stack:
        setups = [Setup("toolbridge", CLIENT, UPSTREAM, entry) for entry in ("base-url", "serve-web")]
        dump, web = (stack.enter_context(start(setup)) for setup in setups)
        report.sections.append(_streams(dump, web, options.rounds or ROUNDS, report))
        report.sections.append(_memory(web, TURNS // 10 if options.quick else TURNS, report))
    return report


def _streams(dump, web, rounds, report):
    rows = []
    for name, order in STREAMS.items():
        samples = [[_cpu_ms(proxy, order) for proxy in (dump, web)] for _ in range(1 + rounds)][1:]  # one warms up
        under_dump, under_web = map(median, zip(*samples, strict=True))
        report.figures.append({"stream": name, "cpu_ms": samples})
        rows.append([name, *map(number, (under_dump, under_web, under_web / under_dump, MAX_RATIO))])
    return table(["CPU time (ms)", "mitmdump", "mitmweb", "Ratio", "Target"], rows)


def _cpu_ms(proxy, order):
    before = proxy.process.settled_cpu_s()
    _ask(proxy, order, 1)
    return (proxy.process.settled_cpu_s() - before) * 1000


def _memory(web, turns, report):
    rows = []
    for stage in range(1, STAGES + 1):
        _ask(web, LONG_TURN, turns // STAGES)
        done, rss = stage * turns // STAGES, web.process.rss_mib()
        print(f"{done} turns", file=sys.stderr)
        report.figures.append({"turns": done, "rss_mib": rss})
        rows.append([number(done), number(rss)])
    size = len(request_body(CLIENT, MODEL, LONG_TURN)) / 2**20
    return table([f"Turns of {size:.1f} MiB", "RSS (MiB)"], rows)


def _ask(proxy, order, times):
    body = request_body(CLIENT, MODEL, order)
    with proxy.client.connect() as send:
        for _ in range(times):
            replies.check(send(CLIENT, body, order).body, order, CLIENT, UPSTREAM)
