"""Slow work runs in processes of its own, within limits."""

import asyncio
import os
import time

import psutil
import pytest

from toolbridge.model.limits import MB
from toolbridge.workers.pool import JobFailed, Workers


def with_workers(scenario, **limits):
    async def main():
        workers = Workers(**limits)
        try:
            await scenario(workers)
        finally:
            workers.close()

    asyncio.run(main())


def test_a_worker_is_kept_for_the_next_job_and_sees_no_key(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "secret")

    async def scenario(workers):
        first = await workers.run(os.getpid, ())
        assert await workers.run(os.getenv, ("SOME_API_KEY",)) is None
        assert await workers.run(print, ("noise",)) is None
        with pytest.raises(JobFailed, match="it failed with ValueError"):
            await workers.run(int, ("one",))
        assert await workers.run(os.getpid, ()) == first != os.getpid()

    with_workers(scenario)


@pytest.mark.parametrize(
    ("function", "arguments", "limits", "problem"),
    [
        (time.sleep, (60,), {"most_seconds": 0.2}, r"it took more than 0\.2 s"),
        (exec, ("import time; kept = b'x' * 2**27; time.sleep(60)", {}), {"most_memory": 64 * MB}, "more than 64 MB"),
        (os._exit, (1,), {}, "its worker crashed"),
    ],
    ids=["time", "memory", "crash"],
)
def test_a_job_past_a_limit_fails_with_the_reason(function, arguments, limits, problem):
    async def scenario(workers):
        with pytest.raises(JobFailed, match=problem):
            await workers.run(function, arguments)

    with_workers(scenario, **limits)


def test_a_slow_job_holds_up_no_other_and_cancelling_it_ends_its_process():
    async def scenario(workers):
        busy = psutil.Process(await workers.run(os.getpid, ()))
        slow = asyncio.create_task(workers.run(time.sleep, (60,)))
        await asyncio.sleep(0)
        assert await workers.run(abs, (-1,)) == 1
        slow.cancel()
        async with asyncio.timeout(10):
            while busy.is_running():
                await asyncio.sleep(0.01)
        assert await workers.run(abs, (-2,)) == 2

    with_workers(scenario)
