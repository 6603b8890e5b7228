"""What a real agent is asked to do: run a short command on every turn but the last, which is the answer.

The mock answers at once and the commands take next to no time, so a turn is the agent's own work and the way there
and back.
"""

import secrets
import time
from dataclasses import dataclass

from tests.benchmarks.replies import Invalid
from tests.support import requests
from tests.support.model import calling
from tests.support.script import Text
from tests.support.upstream import Request, Response

TURNS = 12
PROMPT = "Read the gauges, one at a time."


@dataclass(frozen=True)
class Turn:
    request: Request
    arrived: float


class Task:
    """One run. Its commands and its answer are unique, so no cache can supply them."""

    def __init__(self, tool, parameter):
        self._tool, self._parameter = tool, parameter
        self._readings = [secrets.token_hex(4) for _ in range(TURNS - 1)]
        self._answer = f"All gauges are read, {secrets.token_hex(4)}."
        self._turns = []

    def answer(self, request):
        """The model's side, for `Upstream.always`."""
        if request.method != "POST":
            return Response(status=404)  # a client or a bridge that looks around, or warms its connection
        self._turns.append(Turn(request, time.perf_counter()))
        done = len(self._turns) - 1
        if done >= len(self._readings):
            return Text(self._answer)
        # The output differs from any part of the command, so an error that quotes the command does not pass for it.
        command = f"printf 'gauge=%s' {self._readings[done]}"
        return calling(self._tool, {self._parameter: command})(request)

    def check(self, run, protocol):
        """Agents exit with 0 after a wrong reply, so each request must hold the results of all earlier turns."""
        if len(self._turns) != TURNS or run.returncode or run.stdout.strip() != self._answer:
            said = f"{run.stdout[-300:]!r} and {run.stderr[-300:]!r}"
            raise Invalid(f"the agent took {len(self._turns)} turns, ended with {run.returncode}, and said {said}")
        for done, turn in enumerate(self._turns):
            if turn.request.protocol != protocol:
                raise Invalid(f"turn {done + 1} went to {turn.request.path}")
            results = list(requests.results(turn.request.json).values())
            if not _hold(results, self._readings[:done]):
                raise Invalid(f"turn {done + 1} has the wrong results: {results}")

    def gauges(self):
        """A turn lasts from one request's arrival to the next one's, which leaves out the agent's start and exit."""
        first, *_, last = self._turns
        return {
            "turn_s": (last.arrived - first.arrived) / (TURNS - 1),
            "connections": len({turn.request.peer_port for turn in self._turns}),
        }


def _hold(results, readings):
    if len(results) != len(readings):
        return False
    return all(f"gauge={reading}" in result for result, reading in zip(results, readings, strict=True))
