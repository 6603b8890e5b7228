"""Everything that the tests know of each protocol. A dialect is a package here, with these modules:

binding     its path, its key header, and how a request asks for a stream
spelling    a request and its pieces, as a client writes them
scripted    a script as a stream or JSON reply, and errors, as a provider sends them
requests    what a model finds in a request
replies     what a client finds in a reply
contract    what the vendors answer with a 400
grammar     what makes a reply well-formed
sdk         the official SDK as a client

Tests seldom use a dialect directly. They call the shared modules, which take a protocol's name and look it up here.
The docstrings in `messages` say what each function of a dialect must do.
"""

from importlib import import_module
from itertools import product

PROTOCOLS = [
    "messages",
    "responses",
    "chat",
    "genai",
]
PAIRS = list(product(PROTOCOLS, repeat=2))
TRANSLATED = [(client, upstream) for client, upstream in PAIRS if client != upstream]


class Dialect:
    """One protocol's modules, as attributes. Each is imported when first used, because the SDKs are slow to import."""

    def __init__(self, protocol):
        self._package = f"{__name__}.{protocol}"

    def __getattr__(self, module):
        if module.startswith("_"):
            raise AttributeError(module)
        return import_module(f"{self._package}.{module}")


DIALECTS = {protocol: Dialect(protocol) for protocol in PROTOCOLS}
