"""The script for `-s`, at a path that an installed copy has too. `toolbridge script` prints it."""

from toolbridge.proxy.addon import Toolbridge

addons = [Toolbridge()]
