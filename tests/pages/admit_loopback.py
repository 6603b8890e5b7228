"""A mitmproxy script for tests, whose web servers are on loopback. It replaces the rule on addresses.

No setting can do that. The rule here admits 127.0.0.1 and nothing else.
"""

from toolbridge.network import pages

pages.is_public = lambda address, own: str(address) == "127.0.0.1"
