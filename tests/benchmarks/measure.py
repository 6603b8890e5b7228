"""Rounds of workloads. The proxies take turns within each one, so that a busy moment does not favour any of them."""

import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from tests.benchmarks import replies
from tests.benchmarks.bodies import request_body
from tests.benchmarks.client import FAILURES
from tests.benchmarks.orders import Order
from tests.benchmarks.targets import MODEL, start
from tests.benchmarks.workloads import WARM_UP, WORKLOADS, Workload

SLOW_S = 5  # what takes a proxy this long is far from the best figure, and is not worth more rounds


@dataclass
class Results:
    """For one setup: each round's gauges by workload, and why any workload has none."""

    rounds: dict = field(default_factory=lambda: defaultdict(list))
    errors: dict = field(default_factory=dict)

    def samples(self, workload, gauge):
        return [] if workload in self.errors else [gauges[gauge] for gauges in self.rounds.get(workload, [])]

    def median(self, workload, gauge):
        samples = self.samples(workload, gauge)
        return median(samples) if samples else None

    def wants(self, workload):
        return workload not in self.errors and min(self.samples(workload, "wall_s"), default=0) < SLOW_S


def measure(setups, workloads, rounds, starts=1, applies=lambda setup, workload: True):
    """`Results` by setup. Beside `workloads`, they hold "start-up" and "memory"."""
    results = {setup: Results() for setup in setups}
    for setup in setups * (starts - 1):
        if results[setup].wants("start-up"):
            with start(setup) as proxy:
                results[setup].rounds["start-up"].append(_start_up(proxy))
    with ExitStack() as stack:
        proxies = []
        for setup in setups:
            proxies.append(proxy := stack.enter_context(start(setup)))
            results[setup].rounds["start-up"].append(_start_up(proxy))
            _record(results[setup], "warm-up", proxy, WARM_UP)
        for number in range(1, rounds + 1):
            print(f"round {number} of {rounds}", file=sys.stderr)
            for name in workloads:
                proxies.append(proxies.pop(0))
                for proxy in proxies:
                    if applies(proxy.setup, name):
                        _record(results[proxy.setup], name, proxy, WORKLOADS[name])
        for proxy in proxies:
            results[proxy.setup].rounds["memory"].append({"peak_mib": proxy.process.peak_rss_mib()})
    return results


def _record(results, name, proxy, workload):
    if results.wants(name):
        try:
            results.rounds[name].append(_run(proxy, workload))
        except FAILURES as error:
            results.errors[name] = f"{type(error).__name__}: {error}"


def _start_up(proxy):
    """A port can open before the proxy is ready, so the first reply is timed too."""
    order, setup = Order(), proxy.setup
    try:
        [reply] = _send(proxy.client, setup.spoken, order, _bodies(setup.spoken, Workload(order)))
        replies.check(reply.body, order, setup.spoken, setup.upstream)
    except FAILURES as error:
        sys.exit(f"{setup} failed its first request: {error}\nIts log ends:\n{proxy.process.log[-2000:]}")
    return {"wall_s": reply.ended - proxy.process.spawned}


def _run(proxy, workload):
    order, setup = workload.order, proxy.setup
    straight = None
    if workload.timed or workload.connections > 1:  # the mock's first answer is also its slowest
        straight = _send(proxy.bypass, setup.upstream, order, _bodies(setup.upstream, workload)[:1])

    batches = _bodies(setup.spoken, workload)
    cpu_before, began = proxy.process.settled_cpu_s(), time.perf_counter()
    received = _send(proxy.client, setup.spoken, order, batches)
    wall_s, cpu_s = time.perf_counter() - began, proxy.process.settled_cpu_s() - cpu_before
    for reply in received:
        replies.check(reply.body, order, setup.spoken, setup.upstream)

    events, megabytes = len(received) * order.deltas, sum(len(body) for batch in batches for body in batch) / 1e6
    return {
        "wall_s": wall_s,
        "us_per_event": cpu_s / events * 1e6,
        "ms_per_request": cpu_s / len(received) * 1e3,
        "ms_per_mb": cpu_s / megabytes * 1e3,
        "events_per_s": events / wall_s,
        "added_ms": straight and (_to_first_token(received) - _to_first_token(straight)) * 1e3,
    }


def _bodies(protocol, workload):
    """A batch for each connection."""
    body = partial(request_body, protocol, MODEL, workload.order)
    return [[body() for _ in range(workload.requests)] for _ in range(workload.connections)]


def _send(client, protocol, order, batches):
    def send_batch(bodies):
        with client.connect() as send:
            return [send(protocol, body, order) for body in bodies]

    with ThreadPoolExecutor(len(batches)) as pool:
        return [reply for batch in pool.map(send_batch, batches) for reply in batch]


def _to_first_token(received):
    return median(reply.first_token - reply.sent for reply in received)
