"""The calls and jobs of one exchange that have begun and not ended."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from toolbridge.exchange.commands import (
    Command,
    Compute,
    DropUpstream,
    GetPage,
    Head,
    Input,
    Inquire,
    SendUpstream,
    Steps,
    wait,
)
from toolbridge.exchange.report import Report, UpstreamCall


class InFlight:
    """Gives the driver the commands that start and end each one, and enters each call in the report."""

    def __init__(self, report: Report, out: list[Command]) -> None:
        self.numbers: set[int] = set()
        self._report = report
        self._out = out
        self._job_numbers = count(-1, -1)

    @property
    def next_call_number(self) -> int:
        return len(self._report.calls)

    def take_job_number(self) -> int:
        return next(self._job_numbers)

    def start(self, command: SendUpstream | GetPage | Compute | Inquire) -> Steps[Input]:
        """Start a call or a job, and wait for its first input. The caller must then drop it."""
        self._out.append(command)
        self.numbers.add(command.call)
        with self.cancelling_on_failure(command.call):
            return (yield from wait(command.call))

    def start_call(self, command: SendUpstream | GetPage, record: UpstreamCall) -> Steps[Input]:
        """Start an HTTP call, and wait for its head or for the reason why it has none. `record` joins the report."""
        self._report.calls.append(record)
        first = yield from self.start(command)
        if isinstance(first, Head):
            record.status = first.status
            record.reply_headers = first.headers if self._report.keeps_bodies else {}
        return first

    def drop(self, number: int, cancel: bool) -> None:
        """End a call or a job, unless it has ended already."""
        if number in self.numbers:
            self.numbers.remove(number)
            self._out.append(DropUpstream(number, cancel))

    @contextmanager
    def cancelling_on_failure(self, number: int) -> Iterator[None]:
        """Cancel a call or a job if the steps that wait for it fail or are given up."""
        try:
            yield
        except BaseException:
            self.drop(number, cancel=True)
            raise
