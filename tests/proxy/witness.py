"""A mitmproxy script that writes down the hooks that another addon gets, and the event streams that asyncio buffers."""

import asyncio
from pathlib import Path

HOOKS = (
    "client_connected requestheaders request server_connect server_connected tls_start_server tls_established_server "
    "responseheaders response error update client_disconnected server_disconnected"
)


def note(what):
    with Path("witnessed").open("a") as file:
        print(what, file=file)


def feed_data(reader, data, stock=asyncio.StreamReader.feed_data):
    if b"\ndata: " in data:
        note("buffered")
    stock(reader, data)


asyncio.StreamReader.feed_data = feed_data
globals().update({name: lambda _, name=name: note(name) for name in HOOKS.split()})
