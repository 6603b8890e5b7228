"""Gives the bridge a model's slip, offline, and reads what the client makes of it."""

from tests.exchange import spelling
from tests.mending.samples import TOOLS
from tests.protocols.frames.chat import DONE, chunk, fragment, usage
from tests.protocols.hearing import hear


def question(client, *history, tools=TOOLS, stream=True, **fields):
    declared = [spelling.function(client, name, schema) for name, schema in tools.items()]
    return spelling.request(client, *history, tools=declared, stream=stream, **fields)


def saying(*pieces, finish="stop"):
    """A Chat stream of text."""
    return [*(chunk(content=piece) for piece in pieces), chunk(finish), usage(9, 4), DONE]


def calling(name, *pieces, finish="tool_calls"):
    """A Chat stream of one call."""
    fragments = [fragment(0, "a", name, ""), *(fragment(0, arguments=piece) for piece in pieces)]
    return [*fragments, chunk(finish), usage(9, 4), DONE]


def reply_to(*answers, client="responses", to="chat", body=None, **options):
    return hear(client, to, *answers, body=body or question(client), **options)
