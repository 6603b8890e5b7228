"""How each proxy is started: in an empty home, with dummy keys, and with its logging off."""

import json
import os
import socket
import ssl
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.client import CLIENT_KEY, Direct, Tunnelled
from tests.benchmarks.process import Process
from tests.benchmarks.upstream import upstream
from tests.support.bridge import KEY, route
from tests.support.certificates import Authority
from tests.support.samples import ROOT

PEERS = ["litellm", "ccr"]
TARGETS = ["toolbridge", *PEERS, "mitmdump"]
ENTRIES = {
    "base-url": "base URL",
    "tls": "base URL, TLS to the upstream",
    "proxy-h1": "HTTPS_PROXY, TLS",
    "proxy-h2": "HTTPS_PROXY, TLS, HTTP/2",
    "mitmweb": "mitmweb",
}
MODEL = "gpt-5.5"


@dataclass(frozen=True)
class Setup:
    target: str
    client: str
    upstream: str
    entry: str = "base-url"  # only toolbridge has the others

    @property
    def spoken(self):
        """Bare mitmdump translates nothing, so its client speaks the upstream's protocol."""
        return self.upstream if self.target == "mitmdump" else self.client

    @property
    def tunnelled(self):
        return self.entry.startswith("proxy")

    @property
    def tls(self):
        return self.tunnelled or self.entry == "tls"

    @property
    def pair(self):
        return f"{self.client.title()} → {self.upstream.title()}"


@dataclass(frozen=True)
class Proxy:
    setup: Setup
    process: Process
    listening: float  # when its port opened
    client: Direct | Tunnelled
    bypass: Direct | None  # straight to the mock


@contextmanager
def start(setup, protocols=()):
    """A proxy in front of its own mock. toolbridge also reaches `protocols`, when one is given as the model."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="benchmark-")))
        tls = Authority(home).server_context() if setup.tls else None
        origins = {name: stack.enter_context(upstream(name, tls)) for name in {setup.upstream, *protocols}}
        port, *spare_ports = _free_ports(3)
        command, env = _COMMANDS[setup.target](setup, home, origins, port, spare_ports)
        process = stack.enter_context(closing(Process(command, home, env)))
        listening, address, origin = process.await_port(port), f"http://127.0.0.1:{port}", origins[setup.upstream]
        if setup.tunnelled:
            trust = ssl.create_default_context(cafile=home / "mitmproxy-ca-cert.pem")
            tunnel = Tunnelled(origin.replace("127.0.0.1", "localhost"), address, trust, setup.entry == "proxy-h2")
            yield Proxy(setup, process, listening, stack.enter_context(closing(tunnel)), None)
        else:
            yield Proxy(setup, process, listening, Direct(address), None if setup.tls else Direct(origin))


def _toolbridge(setup, home, origins, port, spare_ports):
    settings = 'intercept = ["localhost"]\n' if setup.tunnelled else ""
    for name, origin in origins.items():
        settings += f'[upstreams.{name}]\nbase_url = "{origin}/v1"\napi_key_env = "UPSTREAM_KEY"\n'
        settings += route(f"{name}/{MODEL}", model=name)
    config = _write(home / "toolbridge.toml", settings + route(f"{setup.upstream}/{MODEL}"))
    options = ["-s", ROOT / "addons/bridge.py", "--set", f"toolbridge_config={config}"]
    if setup.tls:
        options += ["--set", f"ssl_verify_upstream_trusted_ca={home / 'mitmproxy-ca-cert.pem'}"]
    if setup.entry == "mitmweb":
        options += ["--no-web-open-browser", "--web-port", spare_ports[0]]
    program = "mitmweb" if setup.entry == "mitmweb" else "mitmdump"
    return [*_mitmproxy(program, home, port), *options], {"UPSTREAM_KEY": KEY}


def _mitmdump(setup, home, origins, port, spare_ports):
    addon = _write(home / "stream.py", "def responseheaders(flow):\n    flow.response.stream = True\n")
    return [*_mitmproxy("mitmdump", home, port), "-s", addon, "--mode", f"reverse:{origins[setup.upstream]}"], {}


def _mitmproxy(program, home, port):
    listen = ["--listen-host", "127.0.0.1", "--listen-port", port]
    return [Path(sys.executable).with_name(program), "-q", *listen, "--set", f"confdir={home}"]


def _litellm(setup, home, origins, port, spare_ports):
    origin, chat = origins[setup.upstream], setup.upstream == "chat"
    params = {
        "messages": {"model": f"anthropic/{MODEL}", "api_base": origin},
        "responses": {"model": f"openai/{MODEL}", "api_base": f"{origin}/v1"},
        "chat": {"model": f"openai/{MODEL}", "api_base": f"{origin}/v1", "use_chat_completions_api": True},
    }[setup.upstream]
    info = {"mode": "responses" if setup.upstream == "responses" else "chat"}
    settings = {
        "model_list": [{"model_name": MODEL, "litellm_params": params | {"api_key": KEY}, "model_info": info}],
        "litellm_settings": {
            "drop_params": True,
            "turn_off_message_logging": True,
            "use_chat_completions_url_for_anthropic_messages": chat,
        },
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "general_settings": {"master_key": CLIENT_KEY, "disable_spend_logs": True},
    }
    downloads = ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"]
    env = {f"LITELLM_LOCAL_{name}": "True" for name in downloads}
    env |= {"LITELLM_TELEMETRY_DISABLED": "true", "LITELLM_LOG": "ERROR", "LITELLM_MODE": "PRODUCTION"}
    config = _write(home / "litellm.yaml", json.dumps(settings))
    options = ["--config", config, "--host", "127.0.0.1", "--port", port, "--num_workers", 1]
    return [_installed("litellm/bin/litellm"), *options], env


def _ccr(setup, home, origins, port, spare_ports):
    kinds = {"messages": "anthropic_messages", "responses": "openai_responses", "chat": "openai_chat_completions"}
    provider = {"name": "up", "type": kinds[setup.upstream], "api_base_url": f"{origins[setup.upstream]}/v1"}
    settings = {
        "APIKEY": CLIENT_KEY,
        "PORT": port,
        "gateway": {"port": port, "corePort": spare_ports[0]},
        "Providers": [provider | {"api_key": KEY, "models": [MODEL]}],
        "observability": {"requestLogs": False, "agentAnalysis": False},
        "profile": {"enabled": False, "profiles": []},
    }
    _write(home / ".claude-code-router/config.json", json.dumps(settings))
    program = [_installed("node/bin/node"), _installed("ccr/package/dist/main/cli.js")]
    return [*program, "serve", "--no-open", "--port", spare_ports[1]], {"NODE_ENV": "production"}


_COMMANDS = {"toolbridge": _toolbridge, "mitmdump": _mitmdump, "litellm": _litellm, "ccr": _ccr}


def _installed(relative):
    path = Path(os.environ.get("PEERS", ""), relative).absolute()
    if not path.exists():
        raise SystemExit(f"{path} is missing: set PEERS to a folder and run tests/benchmarks/install-peers.sh")
    return path


def _write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def _free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
