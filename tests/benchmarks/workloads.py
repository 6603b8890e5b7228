"""The orders that are measured. Those that time a request's first token have five deltas, 1 ms apart."""

from dataclasses import dataclass

from tests.benchmarks.orders import Order


@dataclass(frozen=True)
class Workload:
    order: Order
    requests: int = 1  # on each connection, one after another
    connections: int = 1
    timed: bool = False  # the same requests also go straight to the mock, for the time that a proxy adds


WARM_UP = Workload(Order(deltas=500), requests=3)
WORKLOADS = {
    "burst": Workload(Order(deltas=5000)),
    "paced": Workload(Order(deltas=1000, gap_ms=1)),
    "concurrent": Workload(Order(deltas=200), connections=50),
    "arguments": Workload(Order("arguments", deltas=5000, tools=1)),
    "reasoning": Workload(Order("reasoning", deltas=5000)),
    "search": Workload(Order("search", deltas=5000)),
    "json": Workload(Order(deltas=5000, stream=False)),
    "small": Workload(Order(gap_ms=1), requests=20, timed=True),
    "history": Workload(Order(gap_ms=1, tools=100, calls=200), requests=3, timed=True),
    "history-10": Workload(Order(gap_ms=1, tools=100, calls=2100)),
    "images": Workload(Order(gap_ms=1, tools=100, calls=200, images=20)),
    "tools": Workload(Order(gap_ms=1, tools=100), requests=10),
    "tools-1000": Workload(Order(gap_ms=1, tools=1000), requests=3),
}
