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


def _recording_folders():
    """Each holds a folder for some of the protocols. They are listed as in PATH."""
    return [Path(folder) for folder in os.environ.get("TOOLBRIDGE_RECORDINGS", "").split(os.pathsep) if folder]


def recording(name):
    """The bytes of a provider's reply, such as `recording("chat/qwen-tool-call.sse")`."""
    for folder in _recording_folders():
        if (folder / name).exists():
            return (folder / name).read_bytes()
    return pytest.skip(f"TOOLBRIDGE_RECORDINGS names no folder with {name}")


def recordings(pattern="*/*"):
    """Names for `recording`, to parametrise over. With no folder there are none, and pytest skips the test."""
    found = (path.relative_to(folder) for folder in _recording_folders() for path in folder.glob(pattern))
    return sorted(path.as_posix() for path in found)
