"""The script for `-s`, at a path that an installed copy has too. `toolbridge script` prints it."""

from toolbridge.proxy import memory

memory.tune()  # first, so that no collection looks through all of mitmproxy while the rest is imported

from toolbridge.proxy.addon import Toolbridge  # noqa: E402

addons = [Toolbridge()]
