from dataclasses import dataclass, field

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router


@dataclass(slots=True)
class State:
    """What the addon shares with every connection. A request keeps the router that it started with."""

    router: Router
    keyring: Keyring = field(default_factory=Keyring)
    keep_bodies: bool = False  # something will show or save them
    longest_sleep: float = 300  # seconds between two looks at a request that is waiting
    stopping: bool = False
