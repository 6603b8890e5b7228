import pytest

from toolbridge.exchange.commands import Arrival, wait
from toolbridge.exchange.together import together
from toolbridge.model.errors import Code, Failure


def reading(call, closed=None):
    try:
        return (yield from wait(call)) + (yield from wait(call))
    except GeneratorExit:
        closed.append(call)
        raise


def ready(value):
    return value
    yield


def test_results_keep_their_order_whichever_call_ends_first():
    steps = together([reading(0), ready(b"now"), together([reading(1)])])
    assert set(next(steps)) == {0, 1}
    steps.send(Arrival(1, b"c"))
    steps.send(Arrival(0, b"a"))
    assert set(steps.send(Arrival(1, b"d"))) == {0}
    with pytest.raises(StopIteration) as end:
        steps.send(Arrival(0, b"b"))
    assert end.value.value == [b"ab", b"now", [b"cd"]]


def test_one_failure_cancels_the_rest():
    closed = []
    steps = together([reading(call, closed) for call in range(3)])
    next(steps)
    with pytest.raises(Failure, match="silent"):
        steps.send(Arrival(1, Failure(Code.upstream_timeout, "silent")))
    assert closed == [0, 2]
