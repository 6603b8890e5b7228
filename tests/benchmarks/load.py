"""Many streams at once, then many requests, over all pairs. No two replies are alike, so cross-talk would show."""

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
from tests.benchmarks.report import Report, table
from tests.benchmarks.targets import Setup, start
from tests.support.wire import PROTOCOLS
from toolbridge.network.connections import MAX_IDLE

STREAMS, REQUESTS = 500, 50_000
CONNECTIONS, PER_CONNECTION, STAGES = 20, 100, 5
DEADLINE_S = 20 * 60
MAX_GROWTH = 1.1
LONG = [Order(deltas=50, gap_ms=200)]
SHORT = [Order(), Order("arguments", tools=1, calls=1), Order("reasoning"), Order(stream=False)]


def run(options):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # a stream takes two of the bridge's sockets
    report = Report("Under load")
    with start(Setup("toolbridge", "messages", "responses"), PROTOCOLS) as proxy:
        load, count = _Load(proxy, report), options.requests // STAGES
        try:
            load.stage("Warm-up", SHORT, 200, CONNECTIONS)
            load.streams(f"{options.streams:,} streams at once", options.streams)
            for stage in range(1, STAGES + 1):
                load.stage(f"{stage * count:,} requests", SHORT, count, CONNECTIONS)
            load.streams(f"{options.streams:,} streams again", options.streams)
            report.errors += _leaks(report.figures)
        except FAILURES as error:
            report.errors.append(f"{type(error).__name__}: {error}")
        if log := proxy.process.log:
            report.errors.append(f"the bridge logged: {log[-2000:]}")

    head = ["After", "Replies checked", "Seconds", "RSS (MiB)", "Peak RSS (MiB)", "Open sockets"]
    report.sections.append(table(head, [list(map(_cell, stage.values())) for stage in report.figures]))
    return report


def _leaks(stages):
    """Allocators keep freed memory for reuse, so a leak is growth past what the first wave of streams took."""
    warm, first_wave, *_, last = stages
    if any(stage["sockets"] > warm["sockets"] + MAX_IDLE for stage in stages):
        yield "sockets were left open"
    if last["rss_mib"] > first_wave["peak_mib"] * MAX_GROWTH:
        yield "memory kept growing"


class _Load:
    def __init__(self, proxy, report):
        self._proxy, self._report = proxy, report
        self._sent = 0
        self._deadline = time.monotonic() + DEADLINE_S

    def streams(self, name, count):
        received = self.stage(name, LONG, count, connections=count)
        if max(reply.first_token for reply in received) > min(reply.ended for reply in received):
            self._report.errors.append("a stream ended before the last one had its first token")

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
    match value:
        case float():
            return f"{value:.1f}"
        case int():
            return f"{value:,}"
    return value
