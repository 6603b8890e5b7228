from dataclasses import dataclass, field

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router
from toolbridge.exchange.memory import Memory
from toolbridge.network.pool import Pool
from toolbridge.proxy.discoverer import Discoverer
from toolbridge.proxy.running import RunningFlows
from toolbridge.proxy.watchlist import Watchlist
from toolbridge.workers.pool import Workers


@dataclass(slots=True)
class State:
    """What the addon shares with every connection. A request keeps the router that it started with."""

    router: Router
    keyring: Keyring = field(default_factory=Keyring)
    pool: Pool = field(default_factory=Pool)
    workers: Workers = field(default_factory=Workers)
    requests: Watchlist = field(default_factory=Watchlist)
    running: RunningFlows = field(default_factory=RunningFlows)
    memory: Memory = field(default_factory=Memory)
    keep_bodies: bool = False  # something will show or save them
    discoverer: Discoverer = field(init=False)

    def __post_init__(self) -> None:
        self.discoverer = Discoverer(self.memory, self.pool, self.keyring)
