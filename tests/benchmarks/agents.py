"""The real Claude Code and Codex at work on a distant upstream. The time of a turn is the cost that users feel."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.goals import HEADINGS, Goal
from tests.benchmarks.measure import Results
from tests.benchmarks.relay import ROUND_TRIP_S, distant
from tests.benchmarks.replies import Invalid
from tests.benchmarks.report import Report, number, ratio, ratio_cell, table
from tests.benchmarks.targets import MODEL, PEERS, TARGETS, launch, line_up, scratch_folder
from tests.benchmarks.task import PROMPT, TURNS, Task
from tests.support.certificates import Authority
from tests.support.clients import ClaudeCode, Codex
from tests.support.upstream import Upstream

ROUNDS, QUICK_ROUNDS = 5, 1


@dataclass(frozen=True)
class Agent:
    name: str
    client: type
    pair: tuple  # the protocol that it speaks, and the one that a bridge turns it into
    shell: tuple  # its tool that runs a command, and that tool's parameter
    arguments: tuple
    trust_variable: str  # names a certificate authority to trust
    over_peers: Goal
    over_no_bridge: Goal
    connections: Goal | None = None


AGENTS = {
    "codex": Agent(
        name="Codex",
        client=Codex,
        pair=("responses", "chat"),
        shell=("exec_command", "cmd"),
        arguments=(),
        trust_variable="CODEX_CA_CERTIFICATE",
        over_peers=Goal(target="0.85"),
        over_no_bridge=Goal(target="0.45"),
        connections=Goal(bound="2"),
    ),
    "claude": Agent(
        name="Claude Code",
        client=ClaudeCode,
        pair=("messages", "responses"),
        shell=("Bash", "command"),
        arguments=("--permission-mode", "default", "--allowedTools", "Bash"),
        trust_variable="NODE_EXTRA_CA_CERTS",
        over_peers=Goal(target="1", sign="<"),
        over_no_bridge=Goal(bound="1.05"),
    ),
}


@dataclass(frozen=True)
class Way:
    """The way to a distant mock, as an agent's `server`."""

    url: str
    mock: Upstream
    certificate: Path

    @property
    def base_url(self):
        return f"{self.url}/v1"


def chosen_rows(options):
    return [agent for name, agent in AGENTS.items() if not options.workloads or name in options.workloads]


def run(options):
    rounds = options.rounds or (QUICK_ROUNDS if options.quick else ROUNDS)
    report = Report("An agent's turn")
    columns, figures, verdicts = [], [], []
    for agent in chosen_rows(options):
        setups = line_up(options, agent.pair, reference="none", entry="run")
        results = _measure(agent, setups, rounds)
        report.add_results(results)
        seconds = {setup.target: found.median("task", "turn_s") for setup, found in results.items()}
        connections = {
            setup.target: max(found.samples("task", "connections"), default=None) for setup, found in results.items()
        }
        columns = [setup.name for setup in setups]
        figures.append([f"{agent.name} ({setups[0].pair}), seconds a turn", *map(number, seconds.values())])
        figures.append([f"{agent.name}, upstream connections", *map(number, connections.values())])
        verdicts += _verdicts(agent, seconds, connections)

    report.sections += [
        f"The median time, and the most connections. Rounds: {rounds}.",
        table([f"{TURNS} turns, {ROUND_TRIP_S * 1000:.0f} ms from the upstream", *columns], figures),
        table(["Through toolbridge", "Measured", *HEADINGS], verdicts),
    ]
    return report


def _measure(agent, setups, rounds):
    """`Results` by setup. The bridges stay up, and take turns within each round."""
    results = {setup: Results() for setup in setups}
    with ExitStack() as stack:
        ways = {setup: stack.enter_context(_way(setup)) for setup in setups}
        for count in range(1, rounds + 1):
            print(f"{agent.name}, round {count} of {rounds}", file=sys.stderr)
            for setup, found in results.items():
                if found.errors:
                    continue
                try:
                    found.rounds["task"].append(_perform(agent, ways[setup], setup))
                except (Invalid, subprocess.TimeoutExpired) as error:
                    found.errors["task"] = str(error)
    return results


@contextmanager
def _way(setup):
    with scratch_folder() as home:
        authority = Authority(home)
        with Upstream(authority.server_context()) as mock, distant(mock.port) as port:
            origin = f"https://127.0.0.1:{port}"
            if setup.target == "none":
                yield Way(origin, mock, authority.certificate)
            else:
                with launch(setup, authority, {setup.upstream: origin}) as (_, address):
                    yield Way(address, mock, authority.certificate)


def _perform(agent, way, setup):
    task = Task(*agent.shell)
    way.mock.forget()
    way.mock.always(task.answer)
    with scratch_folder() as folder:
        trust = {agent.trust_variable: str(way.certificate)}
        finished = agent.client(folder).run(way, PROMPT, *agent.arguments, model=MODEL, env=trust)
    task.check(finished, protocol=setup.client if setup.target == "none" else setup.upstream)
    return task.gauges()


def _verdicts(agent, seconds, connections):
    def compared(name, theirs, goal):
        value = ratio(seconds["toolbridge"], theirs)
        return [f"{agent.name}'s turn, as a ratio to {name}", ratio_cell(value), *goal.cells(value)]

    best_peer = min((seconds[peer] for peer in PEERS if seconds.get(peer)), default=None)
    yield compared("the better peer", best_peer, agent.over_peers)
    yield compared(TARGETS["none"], seconds.get("none"), agent.over_no_bridge)
    if "other" in seconds:
        yield compared(f"the {TARGETS['other']}", seconds["other"], Goal())
    if agent.connections:
        count = connections["toolbridge"]
        yield [f"{agent.name}'s upstream connections", f"**{number(count)}**", *agent.connections.cells(count)]
