"""A mitmproxy script that does to a flow what its `x-meddle` header says: an action, and the hook to take it in."""

import asyncio

from mitmproxy import ctx, http


def intercept(flow):
    flow.intercept()
    asyncio.get_running_loop().call_later(0.05, flow.resume)


def answer(flow):
    flow.response = http.Response.make(418, "{}", {"content-type": "application/json"})


def mark(flow):
    flow.response.headers["x-marked"] = "yes"


def shout(flow):
    flow.response.stream = lambda data: data.replace(b"llo.", b"LLO.")


def toggle(flow):
    """Turn the shortcuts the other way until the stream is under way, or over."""
    flip = ctx.options.toggler("toolbridge_shortcuts")
    flip()
    asyncio.get_running_loop().call_later(0.002, flip)


ACTIONS = {
    "sleep": lambda _: asyncio.sleep(0.05),
    "fail": lambda _: 1 / 0,
    "kill": http.HTTPFlow.kill,
    **{action.__name__: action for action in (intercept, answer, mark, shout, toggle)},
}


def meddle(flow, hook):
    action, _, when = flow.request.headers.get("x-meddle", "").partition(" ")
    return ACTIONS[action](flow) if when == hook else None


HOOKS = "requestheaders request responseheaders response"
globals().update({name: lambda flow, name=name: meddle(flow, name) for name in HOOKS.split()})
