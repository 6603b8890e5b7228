"""Real traffic: the clients' requests in fixtures/, and providers' replies from outside the repository."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CAPTURES = sorted(path.stem for path in (ROOT / "fixtures/requests").glob("*.json"))


def capture(name):
    """A fresh copy of a request body, such as `capture("claude-main")`."""
    return json.loads((ROOT / f"fixtures/requests/{name}.json").read_bytes())


def recording(name):
    """The bytes of a provider's reply, such as `recording("chat/qwen-tool-call.sse")`."""
    folder = os.environ.get("TOOLBRIDGE_RECORDINGS")
    if not folder:
        pytest.skip("TOOLBRIDGE_RECORDINGS names no folder of recorded replies")
    return Path(folder, name).read_bytes()


def recordings(pattern="*/*"):
    """Names for `recording`, to parametrise over. With no folder there are none, and pytest skips the test."""
    folder = os.environ.get("TOOLBRIDGE_RECORDINGS")
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).glob(pattern)) if folder else []
