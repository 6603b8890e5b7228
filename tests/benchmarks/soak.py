"""Mixed requests against an upstream that closes idle connections within 30 ms: `python -m tests.benchmarks.soak [N]`.

Clients speak HTTP/1.1 and HTTP/2, and some hang up in mid-stream. Two upstreams with different keys share one TLS
server, and so share connections. It ends with status 1 after a hang, a wrong reply, a request that ran twice or
carried another's key or header, or sockets left open past the pool's bound.
"""

import random
import select
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path

import psutil

from tests.faults.client import PAIRS, connect, receive, send
from tests.faults.multiplexed import INTERCEPT, Multiplexed
from tests.faults.servers import OPENING, interrupted
from tests.support import requests, wire
from tests.support.bridge import Bridge, eventually, route
from tests.support.certificates import Authority
from tests.support.isolation import isolate
from tests.support.script import Text
from tests.support.upstream import Stall, Upstream
from toolbridge.network.connections import MAX_IDLE

KEYS = {"first": "sk-key-of-the-first", "second": "sk-key-of-the-second"}
CLIENTS, STREAMS = 4, 8  # connections at a time, and requests on each
LONGEST_IDLE = 0.03


class Order:
    """One request, drawn from its number."""

    def __init__(self, number):
        chance = random.Random(number)
        self.client, self.protocol = chance.choice(PAIRS)
        self.account = chance.choice(list(KEYS))
        self.hangs_up = chance.random() < 0.1
        self.mark = f"request-{number}"
        self.stream = self.hangs_up or chance.random() < 0.8
        text = f"{self.mark} {'x' * chance.choice([0, 0, 0, 200_000])}"
        self.question = (self.client, f"{self.account}-{self.protocol}", text)
        self.headers = {"x-mark": self.mark, "authorization": f"Bearer sk-client-{number}"}


class FickleUpstream(Upstream):
    """It checks each request against its order, and answers with the order's mark."""

    def __init__(self, tls):
        super().__init__(tls)
        self.faults, self.runs = [], Counter()
        self.always(self._answer)

        class Impatient(self.RequestHandlerClass):
            def do_POST(self):
                super().do_POST()
                self.close_connection = not select.select([self.connection], [], [], random.uniform(0, LONGEST_IDLE))[0]

        self.RequestHandlerClass = Impatient

    def _answer(self, request):
        self.requests.clear()
        mark = requests.text(request.json).split()[0]
        order = Order(int(mark.removeprefix("request-")))
        self.runs[mark] += 1
        keys = [value.removeprefix("Bearer ") for value in request.headers.values() if "sk-" in value]
        marks = [mark] if order.client == order.protocol else None  # headers cross only within a protocol
        if keys != [KEYS[order.account]] or request.headers.get_all("x-mark") != marks:
            self.faults.append(f"{mark} came with {request.headers.items()}")
        return interrupted(Stall())(request) if order.hangs_up else Text(mark)


def over_http1(bridge, authority, orders):
    for order in orders:
        with connect(bridge) as connection:
            send(connection, *order.question, headers=order.headers, stream=order.stream)
            if order.hangs_up:
                connection.getresponse().close()
            else:
                yield order, receive(connection)


def over_http2(bridge, authority, orders):
    with Multiplexed(bridge, authority) as client:
        streams = {client.send(*each.question, headers=each.headers, stream=each.stream): each for each in orders}
        for stream, order in streams.items():
            if order.hangs_up:
                client.read_until(lambda stream=stream: OPENING.encode() in client.replies[stream].body)
                client.cancel(stream)
            else:
                yield order, client.receive(stream)


def soak(count, folder, authority):
    """Returns what went wrong, and some figures."""
    with FickleUpstream(authority.server_context()) as server:
        settings = INTERCEPT
        for name in (f"{account}-{protocol}" for account in KEYS for protocol in wire.PROTOCOLS):
            account, protocol = name.split("-")
            settings += f'[upstreams.{name}]\nprofile = "{protocol}"\nbase_url = "{server.base_url}"\n'
            settings += f'api_key_env = "{account.upper()}"\n{route(name, name)}\n'
        env = {account.upper(): key for account, key in KEYS.items()} | {"SSL_CERT_FILE": str(authority.certificate)}
        with Bridge(folder, authority, settings, env=env, arguments=["-q"]) as bridge:
            faults = server.faults

            def run(numbers):
                way = over_http2 if numbers[0] // STREAMS % 2 else over_http1
                try:
                    for order, reply in way(bridge, authority, [Order(number) for number in numbers]):
                        if (reply.status, reply.finished, reply.text) != (200, True, order.mark):
                            faults.append(f"{order.mark} got {reply.status} {reply.body[-300:]}")
                except (OSError, AssertionError) as error:
                    faults.append(f"one of {numbers} hung or broke: {error!r}")

            with ThreadPoolExecutor(CLIENTS) as clients:
                list(clients.map(run, batched(range(count), STREAMS)))
            process = psutil.Process(bridge.process.pid)
            if not eventually(lambda: len(process.net_connections()) <= 1 + MAX_IDLE, 5):
                faults.append("sockets were left open")
            faults += [f"{mark} ran {runs} times" for mark, runs in server.runs.items() if runs > 1]
            faults += [f"the bridge logged: {bridge.log[-2000:]}"] if "Traceback" in bridge.log else []
            return faults, {"answered": len(server.runs), "sockets left": len(process.net_connections())}


def main(count=10_000):
    isolate()
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as keys:
        faults, figures = soak(int(count), Path(folder), Authority(Path(keys)))
    print(*faults[:20], f"{len(faults)} faults in {time.monotonic() - began:.0f} s: {figures}", sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
