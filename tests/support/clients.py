"""The real Claude Code, Codex and Gemini CLI, with dummy keys, an empty environment and a home that is thrown away."""

import base64
import importlib.util
import json
import os
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from tests.support.app_server import AppServer
from tests.support.isolation import is_isolated
from tests.support.needs import needs

CLIENT_KEY = "sk-client-key-for-tests"


def _bundled(package, binary):
    spec = importlib.util.find_spec(package)
    path = spec and Path(spec.origin).parent / binary
    needs(path and path.exists(), f"the client that {package} bundles")
    return path


class _Client:
    def __init__(self, folder, binary):
        needs(is_isolated(), "a network namespace, which keeps the real clients from their vendors")
        self.binary = binary
        self.home, self.project = folder / "home", folder / "project"
        self.home.mkdir()
        self.project.mkdir()

    def _run(self, arguments, prompt, env):
        return subprocess.run(
            [self.binary, *arguments],
            input=prompt,
            cwd=self.project,
            env={"PATH": os.defpath, "HOME": str(self.home), **env},
            capture_output=True,
            text=True,
            timeout=120,
        )


class ClaudeCode(_Client):
    def __init__(self, folder):
        super().__init__(folder, _bundled("claude_agent_sdk", "_bundled/claude"))

    def run(self, server, prompt, *arguments, model=None, env=None):
        """One `claude -p`, with `server` as its base URL. With no server, `env` must say where to go."""
        base = {"ANTHROPIC_API_KEY": CLIENT_KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        if server:
            base["ANTHROPIC_BASE_URL"] = server.url
        return self._run(["-p", *(["--model", model] if model else []), *arguments], prompt, base | (env or {}))


class GeminiCli(_Client):
    """It comes from npm, so `TOOLBRIDGE_GEMINI_CLI` names its program."""

    def __init__(self, folder):
        program = os.environ.get("TOOLBRIDGE_GEMINI_CLI")
        needs(program, "Gemini CLI, whose program TOOLBRIDGE_GEMINI_CLI names")
        super().__init__(folder, Path(program))
        self.settings = self.home / ".gemini/settings.json"
        self.settings.parent.mkdir()
        self.configure(auth="gemini-api-key")

    def configure(self, auth):
        quiet = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}
        self.settings.write_text(json.dumps(quiet | {"security": {"auth": {"selectedType": auth}}}))
        return self.settings

    def run(self, server, prompt, *arguments, model=None):
        """One `gemini -p`, with `server` as its base URL."""
        node = Path(shutil.which("node")).parent
        env = {"PATH": f"{node}{os.pathsep}{os.defpath}", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        if server:
            env |= {"GOOGLE_GEMINI_BASE_URL": server.url, "GEMINI_API_KEY": CLIENT_KEY}
        return self._run([*(["-m", model] if model else []), *arguments, "-p", prompt], "", env)


class Codex(_Client):
    def __init__(self, folder):
        super().__init__(folder, _bundled("codex_cli_bin", "bin/codex"))
        (self.home / ".codex").mkdir()
        self._key = {"CODEX_API_KEY": CLIENT_KEY}

    def log_in(self):
        """Trade the API key for a made-up ChatGPT login, under which the built-in provider acts differently."""
        claims = {"exp": 2**32, "https://api.openai.com/auth": {"chatgpt_plan_type": "plus"}}
        token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.unsigned"
        tokens = {"id_token": token, "access_token": token, "refresh_token": "unused", "account_id": "account"}
        login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        (self.home / ".codex/auth.json").write_text(json.dumps(login))
        self._key = {}

    def run(self, server, prompt, *arguments, model=None, built_in=False, config=None, env=None):
        """One `codex exec`, on the custom provider `lab` or the built-in one. `config` holds dotted settings."""
        self._configure(server, model, built_in, config)
        command = ["exec", "--skip-git-repo-check", *arguments, "-"]
        return self._run(command, prompt, self._key | (env or {}))

    def app_server(self, server, *, model=None, config=None):
        """A context in which Codex runs one thread as its interfaces do, on the built-in provider."""
        self._configure(server, model, True, config)
        (self.home / ".codex/auth.json").write_text(json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": CLIENT_KEY}))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        env = {"PATH": os.defpath, "HOME": str(self.home)}
        return AppServer(subprocess.Popen([self.binary, "app-server"], cwd=self.project, env=env, text=True, **pipes))

    def _configure(self, server, model, built_in, config):
        settings = {"analytics.enabled": False, "features.apps": False, "features.plugins": False}
        if model:
            settings["model"] = model
        if server and built_in:
            settings["openai_base_url"] = server.base_url
        elif server:
            provider = {"name": "lab", "base_url": server.base_url, "wire_api": "responses", "env_key": "CODEX_API_KEY"}
            settings["model_provider"] = "lab"
            settings |= {f"model_providers.lab.{name}": value for name, value in provider.items()}
        lines = [f"{name} = {json.dumps(value)}\n" for name, value in (settings | (config or {})).items()]
        (self.home / ".codex/config.toml").write_text("".join(lines))

    def history(self):
        """The items of the first thread, as Codex itself saved them."""
        saved = min((self.home / ".codex/sessions").rglob("*.jsonl"), key=lambda path: path.name)
        records = map(json.loads, saved.read_bytes().splitlines())
        return [record["payload"] for record in records if record["type"] == "response_item"]
