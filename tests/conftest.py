import os
import signal
from contextlib import ExitStack
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from tests.support.bridge import Bridge, route, route_per_profile, upstream_table
from tests.support.certificates import Authority
from tests.support.clients import ClaudeCode, Codex
from tests.support.dialects import PROTOCOLS
from tests.support.isolation import isolate
from tests.support.upstream import Upstream

pytest.register_assert_rewrite(
    "tests.exchange.driver",
    "tests.protocols.hearing",
    "tests.support.grammar",
    "tests.support.dialects.checks",
    *(f"tests.support.dialects.{protocol}.grammar" for protocol in PROTOCOLS),
)

# For a search that goes further, and differs each time: pytest --hypothesis-profile=long
settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=20_000, derandomize=False)
settings.load_profile("quick")


def pytest_configure():
    isolate()
    stop_ignoring_signals()


def pytest_xdist_auto_num_workers():
    """One more than there are cores, because many tests wait for another process."""
    return (os.cpu_count() or 1) + 1


def stop_ignoring_signals():
    """Lets the tests end their processes by signal. Those would inherit what `nohup` or a shell's `&` ignores."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)  # unlike SIG_IGN, a handler is not inherited


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """The CA of every bridge and TLS upstream. A bridge trusts it only by `ssl_verify_upstream_trusted_ca`."""
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="session")
def shared_upstream():
    with Upstream() as server:
        yield server


@pytest.fixture
def upstream(shared_upstream):
    """The scripted server behind `bridge`, with nothing queued and nothing recorded."""
    shared_upstream.forget()
    return shared_upstream


@pytest.fixture(scope="session")
def bridge(tmp_path_factory, authority, shared_upstream):
    """One bridge for all tests that need no settings of their own. The model's name picks the profile."""
    with Bridge(tmp_path_factory.mktemp("bridge"), authority, route_per_profile(shared_upstream)) as running:
        yield running


@pytest.fixture(scope="module")
def bridge_to(tmp_path_factory, authority, shared_upstream):
    """A bridge that sends every model to one profile, for the real clients, whose ways depend on the model's name.

    `search` is the profile that searches for the route. It is on the same server, as the model `search-model`.
    """

    @cache
    def start(profile, *, search=None, settings="", table=""):
        settings += upstream_table("main", shared_upstream, profile, table)
        settings += route("main/upstream-model", extra='search = "finder/search-model"' if search else "")
        settings += upstream_table("finder", shared_upstream, search) if search else ""
        return stack.enter_context(Bridge(tmp_path_factory.mktemp("bridge"), authority, settings))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def start_upstream():
    """Starts further scripted servers: `start_upstream()`, or `start_upstream(tls=authority.server_context())`."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Upstream(**options))


@pytest.fixture
def start_bridge(tmp_path_factory, authority):
    """Starts a bridge for this test alone: `start_bridge(settings, env=..., options=..., arguments=...)`."""
    with ExitStack() as stack:
        yield lambda *settings, **options: stack.enter_context(
            Bridge(tmp_path_factory.mktemp("bridge"), authority, *settings, **options)
        )


@pytest.fixture
def claude(tmp_path_factory):
    return ClaudeCode(tmp_path_factory.mktemp("claude"))


@pytest.fixture
def codex(tmp_path_factory):
    return Codex(tmp_path_factory.mktemp("codex"))
