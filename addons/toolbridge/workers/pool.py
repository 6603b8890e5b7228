"""Starting workers, giving them jobs, and holding them to their limits.

Each job has a process to itself, so killing one that is cancelled or over a limit harms no other.
"""

import asyncio
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from toolbridge.model.limits import MAX_WORKER_MEMORY, MAX_WORKER_SECONDS, MAX_WORKERS, MB

_IDLE_SECONDS = 60  # after which a worker is ended, to give its memory back
_WATCH_SECONDS = 0.05  # between two looks at a busy worker
_INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME")  # what Python may need to start. A worker gets no key.


class JobFailed(Exception):
    """A job has no result. The message says why, as a clause such as "it took more than 30 s"."""


class Workers:
    """A few processes, each started when it is first needed."""

    def __init__(self, most_seconds: float = MAX_WORKER_SECONDS, most_memory: int = MAX_WORKER_MEMORY) -> None:
        self._most_seconds = most_seconds
        self._most_memory = most_memory
        self._places = asyncio.Semaphore(MAX_WORKERS)
        self._idle: dict[_Worker, asyncio.TimerHandle] = {}  # each with the timer that will end it

    async def run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Call `function` in a worker. It, its arguments and its value must be fit for pickle."""
        async with self._places:
            worker = self._take()
            job = asyncio.get_running_loop().run_in_executor(None, worker.do, function, arguments)
            try:
                await self._watch(worker, job)
            except BaseException:
                job.cancel()
                worker.kill()
                raise
            value, raised = job.result()
            self._idle[worker] = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, worker)
        if raised:
            raise JobFailed(f"it failed with {raised}")
        return value

    def close(self) -> None:
        """End the idle workers. A busy one ends when its job is cancelled."""
        for worker in list(self._idle):
            self._retire(worker)

    def _take(self) -> "_Worker":
        while self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            if worker.is_alive:
                return worker
        try:
            return _Worker(self._most_seconds)
        except OSError as error:
            raise JobFailed(f"no worker could be started ({error.strerror})") from error

    def _retire(self, worker: "_Worker") -> None:
        self._idle.pop(worker).cancel()
        worker.kill()

    async def _watch(self, worker: "_Worker", job: asyncio.Future[Any]) -> None:
        """Wait for a job while it keeps within the limits. Memory is polled because macOS enforces no limit on it."""
        deadline = time.monotonic() + self._most_seconds
        while not job.done():
            if time.monotonic() > deadline:
                raise JobFailed(f"it took more than {self._most_seconds:g} s")
            if worker.memory > self._most_memory:
                raise JobFailed(f"it needed more than {self._most_memory // MB} MB of memory")
            await asyncio.wait([job], timeout=_WATCH_SECONDS)
        job.result()  # raises if the worker died


class _Worker:
    def __init__(self, most_seconds: float) -> None:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
        self._process = subprocess.Popen(
            # -P keeps the working directory, which is the user's project, out of the import path.
            [sys.executable, "-P", "-m", __package__, str(2 * most_seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,  # Ctrl-C in the terminal is not meant for it
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory(self) -> int:
        import psutil  # slow to import, and seldom needed

        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def do(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Send a job and wait for its outcome. This blocks, so it runs in a thread, which killing the worker frees."""
        jobs, outcomes = self._process.stdin, self._process.stdout
        assert jobs
        assert outcomes
        try:
            pickle.dump((function, arguments), jobs)
            jobs.flush()
            return pickle.load(outcomes)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise JobFailed("its worker crashed") from error

    def kill(self) -> None:
        self._process.kill()
        asyncio.get_running_loop().run_in_executor(None, self._process.wait)
