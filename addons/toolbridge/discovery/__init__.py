"""What to ask each kind of server about its model, and what the answers mean. A profile's `discovery` picks one."""

from collections.abc import Callable
from dataclasses import dataclass

from toolbridge.discovery import listings, ollama
from toolbridge.discovery.inquiry import Facts, Fit, Inquiry
from toolbridge.model.request import Request
from toolbridge.profile.sections import Connection


@dataclass(frozen=True, slots=True)
class Cutting:
    """The further inquiries for a server that cuts a long prompt in silence. Each takes the model's name first."""

    measure: Callable[[str, Request], Inquiry[Fit]]
    window_in_use: Callable[[str], Inquiry[int | None]]
    load: Callable[[str], Inquiry[int | None]]


@dataclass(frozen=True, slots=True)
class Server:
    """A kind of server. The sentences are advice for its user, in which `{model}` and `{window}` are filled in."""

    survey: Callable[[str], Inquiry[Facts]]
    if_down: str = ""
    if_missing: str = ""
    if_no_tools: str = "Choose a model that has."
    if_too_small: str = "It needs {window} tokens or more."
    refresh_seconds: float = 15  # a local server is often restarted with another model or window
    cutting: Cutting | None = None

    def how_to_widen(self, model: str, window: int) -> str:
        """The advice for a window that is too small. Servers give no model more than it was trained for."""
        fix = self.if_too_small.format(model=model, window=window)
        return f"{fix} A model that cannot take that many keeps its own limit: then choose another."


SERVERS = {
    "ollama": Server(
        ollama.survey,
        if_down="Start it with `ollama serve`, or set OLLAMA_HOST.",
        if_missing="Run `ollama pull {model}`, or choose one from `ollama list`.",
        if_no_tools="Choose one for which `ollama show` lists `tools`.",
        if_too_small="Restart Ollama with OLLAMA_CONTEXT_LENGTH={window} or more, or raise `num_ctx` in the Modelfile.",
        cutting=Cutting(ollama.measure, ollama.window_in_use, ollama.load),
    ),
    "llamacpp": Server(
        listings.llamacpp,
        if_down="Start `llama-server --port 9931`, or set base_url. Older builds listen on port 8080 by default.",
        if_missing="Choose one that its /v1/models lists.",
        if_no_tools="Choose a model that has, or give llama-server a template with tools: --chat-template-file.",
        if_too_small="Restart llama-server with --ctx-size {window} or more.",
    ),
    "vllm": Server(
        listings.vllm,
        if_down="Start it with `vllm serve`, or set base_url.",
        if_missing="Choose one that its /v1/models lists.",
        if_too_small="Restart vLLM with --max-model-len {window} or more.",
    ),
    "lmstudio": Server(
        listings.lmstudio,
        if_down="Start it with `lms server start`, or set base_url.",
        if_missing="Run `lms get {model}`, or choose one from `lms ls`.",
        if_too_small="Load it again with `lms load {model} --context-length {window}`.",
    ),
    "openrouter": Server(listings.openrouter, refresh_seconds=300),
}


def advice_if_down(connection: Connection) -> str:
    server = SERVERS.get(connection.discovery)
    return server.if_down if server else ""
