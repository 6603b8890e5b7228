"""How each proxy is started: in an empty home, with dummy keys, trusting the mock's authority, and logging off."""

import json
import os
import socket
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.client import Direct, Tunnelled
from tests.benchmarks.process import Process
from tests.benchmarks.upstream import upstream
from tests.support.bridge import KEY, route
from tests.support.certificates import Authority
from tests.support.clients import CLIENT_KEY
from tests.support.samples import ROOT

PEERS = ["litellm", "ccr"]
TARGETS = {
    "toolbridge": "toolbridge",
    "other": "other checkout",
    "litellm": "LiteLLM",
    "ccr": "claude-code-router",
    "mitmdump": "bare mitmdump",
    "none": "no bridge",
}
ENTRIES = {
    "base-url": "base URL",
    "run": "`toolbridge run`",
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
    checkout: Path | None = None  # where the target "other" is

    @property
    def name(self):
        return TARGETS[self.target]

    @property
    def spoken(self):
        """Bare mitmdump translates nothing, so its client speaks the upstream's protocol."""
        return self.upstream if self.target == "mitmdump" else self.client

    @property
    def tunnelled(self):
        return self.entry.startswith("proxy")

    @property
    def pair(self):
        return f"{self.client.title()} → {self.upstream.title()}"


@dataclass(frozen=True)
class Proxy:
    setup: Setup
    process: Process
    client: Direct | Tunnelled
    bypass: Direct  # straight to the mock


def line_up(options, pair, reference, entry="base-url"):
    """The setups for a table's columns. `reference` is the target that translates nothing."""
    setups = [Setup("toolbridge", *pair, entry)]
    if options.against:
        setups.append(Setup("other", *pair, entry, options.against))
    available = [*PEERS, reference] if os.environ.get("PEERS") else [reference]
    wanted = options.targets or available
    return setups + [Setup(target, *pair) for target in (*PEERS, reference) if target in wanted]


@contextmanager
def scratch_folder():
    with tempfile.TemporaryDirectory(prefix="benchmark-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def start(setup, protocols=()):
    """A proxy in front of its own mock. toolbridge also reaches `protocols`, when one is given as the model."""
    with ExitStack() as stack:
        authority = Authority(stack.enter_context(scratch_folder()))
        tls = authority.server_context()
        origins = {name: stack.enter_context(upstream(name, tls)) for name in {setup.upstream, *protocols}}
        origin = origins[setup.upstream]
        bypass = Direct(origin, authority.client_context())
        process, address = stack.enter_context(launch(setup, authority, origins))
        if setup.tunnelled:
            intercepted, http2 = origin.replace("127.0.0.1", "localhost"), setup.entry == "proxy-h2"
            client = stack.enter_context(closing(Tunnelled(intercepted, address, authority.client_context(), http2)))
        else:
            client = Direct(address)
        yield Proxy(setup, process, client, bypass)


@contextmanager
def launch(setup, authority, origins):
    """Yields a proxy's process and its URL. `origins` are upstreams by protocol. Its home is the authority's folder."""
    port, *spare_ports = _free_ports(3)
    command, env = _COMMANDS[setup.target](setup, authority, origins, port, spare_ports)
    with closing(Process(command, authority.folder, env)) as process:
        process.await_port(port)
        yield process, f"http://127.0.0.1:{port}"


def _toolbridge(setup, authority, origins, port, spare_ports):
    settings = 'intercept = ["localhost"]\n' if setup.tunnelled else ""
    for name, origin in origins.items():
        settings += f'[upstreams.{name}]\nbase_url = "{origin}/v1"\napi_key_env = "UPSTREAM_KEY"\n'
        settings += route(f"{name}/{MODEL}", model=name)
    config = _write(authority.folder / "toolbridge.toml", settings + route(f"{setup.upstream}/{MODEL}"))
    options = _mitmproxy_options(authority, port)
    addon = ["-q", "-s", (setup.checkout or ROOT) / "addons/bridge.py", "--set", f"toolbridge_config={config}"]
    match setup.entry:
        case "run":  # its command only keeps it up, so that every bridge gets the same client with the same settings
            command = [_program(setup, "toolbridge"), "run", "--config", config, *options, "sleep", "infinity"]
        case "serve-web":
            web = ["--web", "--set", "web_open_browser=false", "--set", f"web_port={spare_ports[0]}"]
            command = [
                _program(setup, "toolbridge"),
                "serve",
                "--config",
                config,
                *options,
                *web,
                "--set",
                "termlog_verbosity=warn",
            ]
        case "mitmweb":
            web = ["--no-web-open-browser", "--web-port", spare_ports[0]]
            command = [_program(setup, "mitmweb"), *options, *addon, *web]
        case _:
            command = [_program(setup, "mitmdump"), *options, *addon]
    return command, {"UPSTREAM_KEY": KEY}


def _mitmdump(setup, authority, origins, port, spare_ports):
    addon = _write(authority.folder / "stream.py", "def responseheaders(flow):\n    flow.response.stream = True\n")
    options = [*_mitmproxy_options(authority, port), "--mode", f"reverse:{origins[setup.upstream]}"]
    return [_program(setup, "mitmdump"), "-q", "-s", addon, *options], {}


def _mitmproxy_options(authority, port):
    options = {
        "listen_host": "127.0.0.1",
        "listen_port": port,
        "confdir": authority.folder,
        "ssl_verify_upstream_trusted_ca": authority.certificate,
    }
    return [part for name, value in options.items() for part in ("--set", f"{name}={value}")]


def _program(setup, name):
    """Another checkout runs in its own environment, because its dependencies may differ."""
    return setup.checkout / ".venv/bin" / name if setup.checkout else Path(sys.executable).with_name(name)


def _litellm(setup, authority, origins, port, spare_ports):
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
    env["SSL_CERT_FILE"] = str(authority.certificate)
    config = _write(authority.folder / "litellm.yaml", json.dumps(settings))
    options = ["--config", config, "--host", "127.0.0.1", "--port", port, "--num_workers", 1]
    return [_installed("litellm/bin/litellm"), *options], env


def _ccr(setup, authority, origins, port, spare_ports):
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
    _write(authority.folder / ".claude-code-router/config.json", json.dumps(settings))
    program = [_installed("node/bin/node"), _installed("ccr/package/dist/main/cli.js")]
    env = {"NODE_ENV": "production", "NODE_EXTRA_CA_CERTS": str(authority.certificate)}
    return [*program, "serve", "--no-open", "--port", spare_ports[1]], env


_COMMANDS = {"toolbridge": _toolbridge, "other": _toolbridge, "mitmdump": _mitmdump, "litellm": _litellm, "ccr": _ccr}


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
