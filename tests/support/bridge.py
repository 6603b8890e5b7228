"""The product as users start it: `mitmdump -s addons/bridge.py`."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.support.samples import ROOT

SCRIPT = ROOT / "addons/bridge.py"
KEY = "sk-upstream-key-for-tests"
CHAT_PROFILES = [
    *("chat", "cerebras", "commandcode", "deepseek", "fireworks", "gemini-chat", "groq", "kimi", "lmstudio", "mistral"),
    *("ollama", "openrouter", "qwen", "together", "vllm", "zai"),
]
PROFILES = [
    "messages",
    "anthropic",
    "minimax",
    "responses",
    "openai",
    "chatgpt",
    "azure",
    "xai",
    "genai",
    "gemini",
    *CHAT_PROFILES,
]


def upstream_table(name, server, profile=None, extra=""):
    """Settings for an upstream that lives on a scripted server, and whose key is `KEY`."""
    return f"""
        [upstreams.{name}]
        profile = "{profile or name}"
        base_url = "{server.base_url}"
        api_key_env = "UPSTREAM_KEY"
        {extra}
    """


def route(to, model="*", extra=""):
    return f"""
        [[routes]]
        model = "{model}"
        to = {to!r}
        {extra}
    """


def route_per_profile(server):
    """Settings under which a client picks the profile by giving its name as the model."""
    return "".join(upstream_table(name, server) + route(f"{name}/upstream-model", name) for name in PROFILES)


class StartupError(Exception):
    """mitmdump ended, or never came up. The message is its log."""


class Bridge:
    """Its environment holds only PATH, an empty HOME, `UPSTREAM_KEY` and `env`. `options` are `--set` options.

    `launcher` is a command that runs mitmdump, such as `nohup`.
    """

    def __init__(
        self, folder, authority, settings=None, *, env=None, options=None, arguments=(), launcher=(), script=SCRIPT
    ):
        self.folder = folder
        confdir = shutil.copytree(authority.folder, folder / "mitmproxy")
        defaults = {"confdir": confdir, "listen_host": "127.0.0.1", "listen_port": 0}
        if settings is not None:
            defaults["toolbridge_config"] = folder / "toolbridge.toml"
            defaults["toolbridge_config"].write_text(settings, encoding="utf-8")
        command = [*launcher, Path(sys.executable).with_name("mitmdump"), "-s", script, *arguments]
        command += ["-s", Path(__file__).with_name("announce.py")]
        for name, value in (defaults | (options or {})).items():
            command += ["--set", f"{name}={value}"]
        base = {"PATH": os.environ["PATH"], "HOME": str(folder), "PYTHONUNBUFFERED": "1", "UPSTREAM_KEY": KEY}
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=base | (env or {}), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.port = self._await_port(confdir / "ports")
        self.url = f"http://127.0.0.1:{self.port}"
        self.base_url = f"{self.url}/v1"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return (self.folder / "log").read_text(encoding="utf-8", errors="replace")

    def logs(self, text, timeout=5):
        """Whether `text` is in the log, or gets there within `timeout` seconds."""
        return eventually(lambda: text in self.log, timeout)

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _await_port(self, ports):
        def announced():
            return ports.exists() and ports.read_text().endswith("\n")

        eventually(lambda: announced() or self.process.poll() is not None, 60)
        if not announced():
            self.stop()
            raise StartupError(self.log)
        return int(ports.read_text().split()[0])


def eventually(condition, timeout):
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
