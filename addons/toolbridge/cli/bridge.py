"""Starts and stops the bridge's process, whose side of this is `proxy/launch.py`."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from toolbridge.cli.process import Process, start
from toolbridge.cli.setup import Problem
from toolbridge.model.json import Json

# Seconds for the bridge to stop. It first finishes a login's refresh, which may take 70: a kill could lose the login.
_PATIENCE = 80
_OUTCOMES = "outcomes.jsonl"


@dataclass(slots=True)
class Bridge:
    """A running bridge, and what it said when it was ready."""

    process: Process
    address: tuple[str, int] | None  # None if it only takes redirected connections
    web_url: str | None
    certificate: str
    proxies: list[str]  # those through which it reaches upstreams
    log: Path | None = None
    folder: Path | None = None  # a private one, which goes when the bridge does

    @property
    def url(self) -> str:
        assert self.address
        host, port = self.address
        host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def finish(self) -> list[Json]:
        """Stop a bridge that runs in the background, and return the outcome of each request that it served.

        They are read only then, because a client can have its whole reply before the outcome is written.
        """
        assert self.folder
        _stop(self.process)
        outcomes = []
        with suppress(FileNotFoundError), (self.folder / _OUTCOMES).open("rb") as lines:
            outcomes = [json.loads(line) for line in lines if line.endswith(b"\n")]  # a crash may cut the last
        return outcomes


def as_flags(options: Sequence[str]) -> list[str]:
    return [part for option in options for part in ("--set", option)]


@contextmanager
def started(
    options: Mapping[str, object],
    arguments: Sequence[str],
    web: bool,
    log: IO[str],
    scratch: str = "",
    process: Process | None = None,
) -> Iterator[Bridge]:
    """Run a bridge for the length of the block.

    `options` are mitmproxy's, and give way to the user's own `arguments`. A bridge with a `scratch` folder runs in the
    background, and removes that folder if this process is killed. `process` is one that was started early for it.
    """
    given = {argument.removeprefix("--set=").partition("=")[0] for argument in arguments}
    options = {"listen_host": "127.0.0.1", "flow_detail": None if web else 0, **options}
    ours = [f"{name}={value}" for name, value in options.items() if value is not None and name not in given]
    told = ["mitmweb" if web else "mitmdump", scratch, *as_flags(ours), *arguments]
    order = {"arguments": told, "log": log.name if process else None}
    process = process or start(in_background=bool(scratch), log=log)
    assert process.stdin
    assert process.stdout
    try:
        with suppress(BrokenPipeError):  # it has crashed, which shows next
            os.write(process.stdin.fileno(), f"{json.dumps(order)}\n".encode())
        ready = process.stdout.readline()
        if not ready:
            if process.wait() == 0:  # it was only asked for --version or --options
                raise SystemExit
            said = Path(log.name).read_text(errors="replace") if scratch else ""
            raise Problem(f"the bridge did not start.\n{said}".strip())
        yield Bridge(process, **json.loads(ready))
    finally:
        _stop(process)


def _stop(process: Process) -> None:
    """Ask the bridge to stop, and wait for it. If a signal ends the wait, the bridge is left to finish by itself."""
    assert process.stdin
    assert process.stdout
    if process.stdin.closed:
        return  # it has been asked already
    process.stdout.close()
    with suppress(OSError), process.stdin:
        process.stdin.write(b"\n")
    try:
        process.wait(_PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _open_privately(path: Path) -> IO[str]:
    """Open a file that only the user can read, even if it was there before."""
    path.touch(0o600)
    if path.is_file():  # and not a device, such as /dev/stderr
        path.chmod(0o600)
    return path.open("w")


@contextmanager
def in_background(
    options: Mapping[str, object],
    arguments: Sequence[str] = (),
    web: bool = False,
    log: Path | None = None,
    process: Process | None = None,
) -> Iterator[Bridge]:
    """A bridge on a free port, which neither reads nor writes ~/.mitmproxy."""
    with TemporaryDirectory(prefix="toolbridge-") as scratch:
        log = log or Path(scratch, "log")
        # The client could edit the settings, and have the keys that are kept from it sent elsewhere.
        options = {"toolbridge_reload": "false", **options}
        options = {"confdir": scratch, "listen_port": 0, "toolbridge_outcomes": Path(scratch, _OUTCOMES), **options}
        with _open_privately(log) as file, started(options, arguments, web, file, scratch, process) as bridge:
            bridge.log, bridge.folder = log, Path(scratch)
            yield bridge
