from dataclasses import dataclass, field

from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router


@dataclass(slots=True)
class State:
    """What the addon shares with every connection. A request keeps the router that it started with."""

    router: Router
    keyring: Keyring = field(default_factory=Keyring)
    keep_bodies: bool = False  # something will show or save them
    stopping: bool = False
