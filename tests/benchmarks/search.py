"""The bridge's own time in a search through an engine: a request's time, less that of the calls that it makes."""

import http.client
import json
import sys
import time
from contextlib import ExitStack, closing
from statistics import median

import psutil

from tests.benchmarks import goals
from tests.benchmarks.goals import Goal
from tests.benchmarks.process import cpu_s
from tests.benchmarks.report import Report, number, table
from tests.benchmarks.targets import scratch_folder
from tests.engines.services import claude_search
from tests.exchange import spelling
from tests.support.bridge import Bridge, route, upstream_table
from tests.support.certificates import Authority
from tests.support.script import Call, Text
from tests.support.upstream import Response, Upstream
from tests.support.wire import PATHS

ROUNDS, QUICK_ROUNDS = 200, 30
GOAL = Goal(target="5")
LISTS = {"blocked_domains": [f"site{number}.example" for number in range(0, 20, 2)]}
PAGES = [
    {"url": f"https://site{number}.example/a/page", "title": f"Page {number}", "content": "Some words. " * 40}
    for number in range(30)
]
RESULTS = Response(json.dumps({"results": PAGES}).encode())
ALLOWED, BLOCKED = PAGES[1]["url"], PAGES[0]["url"]


def run(options):
    report = Report("A search through an engine")
    question = spelling.request("messages", search=LISTS, tools=["read"], stream=True)
    answer = Text("At six.")
    cases = {
        "bare": (claude_search(**LISTS), [RESULTS]),
        "searched": (question, [Call("web_search", {"query": "tides"}), RESULTS, answer]),
        "unsearched": (question, [answer]),
    }
    samples = _measure(cases, options.rounds or (QUICK_ROUNDS if options.quick else ROUNDS))
    report.figures.append(samples)

    def row(label, case, base=None):
        wall_ms, cpu_ms = (_typical(samples, case, gauge) - _typical(samples, base, gauge) for gauge in ("wall", "cpu"))
        return [label, number(cpu_ms), number(wall_ms), *GOAL.cells(wall_ms)]

    lines = [
        row("Claude Code's WebSearch, the whole request", "bare"),
        row("A search and the model's next round, over an answer with neither", "searched", base="unsearched"),
    ]
    head = ["30 results, 10 blocked domains", "CPU (ms)", "Own time (ms)", *goals.HEADINGS]
    report.sections.append(table(head, lines))
    return report


def _typical(samples, case, gauge):
    return median(sample[gauge] for sample in samples[case]) if case else 0


def _measure(cases, rounds):
    """For each case, the milliseconds that the bridge took in each round."""
    samples = {name: [] for name in cases}
    with ExitStack() as stack:
        folder, mock = stack.enter_context(scratch_folder()), stack.enter_context(Upstream())
        settings = upstream_table("chat", mock) + f'[upstreams.searxng]\nbase_url = "{mock.url}"\n'
        settings += route("chat/model", extra='search = "searxng"')
        (folder / "authority").mkdir()
        bridge = stack.enter_context(Bridge(folder, Authority(folder / "authority"), settings, arguments=["-q"]))
        bridged, straight = (
            stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", server.port)))
            for server in (bridge, mock)
        )
        for _ in range(rounds):
            for name, (body, answers) in cases.items():
                mock.forget()
                mock.enqueue(*answers, *answers)
                cpu_before = _cpu_ms(bridge)
                whole_ms, reply = _time(bridged, "POST", PATHS["messages"], json.dumps(body).encode())
                calls_ms = sum(_time(straight, call.method, call.path, call.body)[0] for call in list(mock.requests))
                samples[name].append({"wall": whole_ms - calls_ms, "cpu": _cpu_ms(bridge) - cpu_before})
                if BLOCKED in reply or (ALLOWED in reply) != (RESULTS in answers):
                    sys.exit(f"The reply to a {name} request has the wrong sources: {reply[:400]}")
    return samples


def _cpu_ms(bridge):
    """Unlike the time that a request takes, this hardly grows on a busy machine."""
    return cpu_s(psutil.Process(bridge.process.pid)) * 1e3


def _time(connection, method, path, body):
    began = time.perf_counter()
    connection.request(method, path, body, {"content-type": "application/json"})
    reply = connection.getresponse().read()
    return (time.perf_counter() - began) * 1e3, reply.decode()
