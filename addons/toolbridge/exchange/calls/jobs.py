"""Slow work that the driver does for an exchange. A job has one result, and is not among the report's calls."""

from collections.abc import Callable
from typing import Any

from toolbridge.discovery.inquiry import Inquiry
from toolbridge.exchange.calls.in_flight import InFlight
from toolbridge.exchange.commands import Compute, Computed, Inquire, Steps
from toolbridge.profile.sections import Connection


def compute(in_flight: InFlight, function: Callable[..., Any], *arguments: Any) -> Steps[Computed]:
    """Have a worker process call `function`, and wait for that. It is for work that would stall other streams."""
    return _result_of(Compute(in_flight.take_job_number(), function, arguments), in_flight)


def inquire[T](in_flight: InFlight, inquiry: Inquiry[T], connection: Connection) -> Steps[T | None]:
    """Ask a server about its model, and wait for the result."""
    computed = yield from _result_of(Inquire(in_flight.take_job_number(), connection, inquiry), in_flight)
    result: T | None = computed.value
    return result


def _result_of(job: Compute | Inquire, in_flight: InFlight) -> Steps[Computed]:
    computed = yield from in_flight.start(job)
    in_flight.drop(job.call, cancel=False)
    assert isinstance(computed, Computed)
    return computed
