"""Many streams at once, then many requests, over all nine pairs. No two replies are alike, so cross-talk would show."""

import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import batched, product

from tests.benchmarks import replies
from tests.benchmarks.bodies import request_body
from tests.benchmarks.client import FAILURES
from tests.benchmarks.orders import Order
from tests.benchmarks.report import Report, number, table
from tests.benchmarks.targets import Setup, start
from tests.support.wire import PROTOCOLS

STREAMS, REQUESTS = 500, 50_000
CONNECTIONS, PER_CONNECTION, STAGES = 20, 100, 5
DEADLINE_S = 15 * 60
LONG = [Order(deltas=50, gap_ms=200)]
SHORT = [Order(), Order("arguments", tools=1, calls=1), Order("reasoning"), Order(stream=False)]


def run(options):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # a stream takes two of the bridge's sockets
    report = Report("Under load")
    with start(Setup("toolbridge", "messages", "responses"), PROTOCOLS) as proxy:
        load = _Load(proxy, report)
        try:
            load.stage("Warm-up", SHORT, 200, CONNECTIONS)
            streams = load.stage(f"{options.streams:,} streams", LONG, options.streams, options.streams)
            if max(reply.first_token for reply in streams) > min(reply.ended for reply in streams):
                report.errors.append("a stream ended before the last one had its first token")
            for stage in range(1, STAGES + 1):
                count = options.requests // STAGES
                load.stage(f"{stage * count:,} requests", SHORT, count, CONNECTIONS)
        except FAILURES as error:
            report.errors.append(f"{type(error).__name__}: {error}")
        if log := proxy.process.log:
            report.errors.append(f"the bridge logged: {log[-2000:]}")

    if len({stage["sockets"] for stage in report.figures}) > 1:
        report.errors.append("sockets were left open")
    head = ["After", "Replies checked", "Seconds", "RSS (MiB)", "Peak RSS (MiB)", "Open sockets"]
    report.sections.append(table(head, [list(map(_cell, stage.values())) for stage in report.figures]))
    return report


class _Load:
    def __init__(self, proxy, report):
        self._proxy, self._report = proxy, report
        self._sent = 0
        self._deadline = time.monotonic() + DEADLINE_S

    def stage(self, name, orders, count, connections):
        """Send `count` requests, check their replies, and look at the bridge once it is idle again."""
        print(name, file=sys.stderr)
        cases = list(product(orders, PROTOCOLS, PROTOCOLS))
        seeds = range(self._sent, self._sent + count)
        self._sent += count
        size = min(PER_CONNECTION, max(1, count // connections))
        began, process = time.monotonic(), self._proxy.process
        with ThreadPoolExecutor(connections) as pool:
            batches = pool.map(lambda batch: self._send(cases, batch), batched(seeds, size))
            received = [reply for batch in batches for reply in batch]
        seconds = time.monotonic() - began
        process.settled_cpu_s()
        gauges = {"rss_mib": process.rss_mib(), "peak_mib": process.peak_rss_mib(), "sockets": process.sockets()}
        self._report.figures.append({"after": name, "replies": len(received), "seconds": seconds, **gauges})
        return received

    def _send(self, cases, seeds):
        received = []
        with self._proxy.client.connect() as send:
            for seed in seeds:
                if time.monotonic() > self._deadline:
                    raise TimeoutError(f"not finished after {DEADLINE_S} s")
                order, client, upstream = cases[seed % len(cases)]
                order = replace(order, seed=seed)
                received.append(send(client, request_body(client, upstream, order), order))
                replies.check(received[-1].body, order, client, upstream)
        return received


def _cell(value):
    return number(value) if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else value
