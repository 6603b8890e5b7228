"""The real Ollama and llama.cpp, with a small real model. `.ci/install-servers` installs all three."""

import json
import os
import socket
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path

from tests.support.bridge import eventually
from tests.support.needs import needs
from tests.support.samples import ROOT

WINDOW = 512


def installed():
    folder = os.environ.get("TOOLBRIDGE_SERVERS")
    needs(folder, "TOOLBRIDGE_SERVERS, the folder that .ci/install-servers puts Ollama, llama.cpp and a model in")
    return Path(folder)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        return placeholder.getsockname()[1]


class _Server:
    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.base_url = f"{self.url}/v1"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._process.terminate()
        self._process.wait(30)

    def ask(self, path, body=None):
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode())
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    def _start(self, command, env, health):
        def is_healthy():
            with suppress(OSError):
                return self.ask(health)

        log = self.folder / "log"
        with log.open("wb") as output:
            self._process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
        eventually(lambda: is_healthy() or self._process.poll() is not None, 120)
        if not is_healthy():
            self.stop()
            raise RuntimeError(log.read_text(errors="replace"))


class Ollama(_Server):
    """It has the models `small`, which can call tools, and `plain`, which cannot."""

    def __init__(self, folder):
        super().__init__(folder)
        env = {"HOME": str(folder), "OLLAMA_HOST": f"127.0.0.1:{self.port}", "OLLAMA_NO_CLOUD": "1"}
        env |= {"OLLAMA_CONTEXT_LENGTH": str(WINDOW), "OLLAMA_MODELS": str(installed() / "models")}
        self._start([installed() / "ollama/bin/ollama", "serve"], env, "/api/version")
        template = (ROOT / "fixtures/chat-template.gotmpl").read_text(encoding="utf-8")
        parameters = {"num_thread": 1, "top_k": 1, "repeat_penalty": 1, "num_predict": 40, "stop": ["<|im_end|>"]}
        for name, its_own in [("small", {"template": template}), ("plain", {})]:
            self.ask(
                "/api/create", {"model": name, "from": "base", "parameters": parameters, "stream": False} | its_own
            )

    def unload(self):
        self.ask("/api/generate", {"model": "small", "keep_alive": 0})
        assert eventually(lambda: not self.ask("/api/ps")["models"], 30)


class LlamaCpp(_Server):
    def __init__(self, folder):
        super().__init__(folder)
        manifest = installed() / "models/manifests/registry.ollama.ai/library/base/latest"
        weights = json.loads(manifest.read_bytes())["layers"][0]["digest"]
        model = installed() / "models/blobs" / weights.replace(":", "-")  # a GGUF file
        command = [installed() / "llama.cpp/bin/llama-server", "--model", model, "--port", str(self.port)]
        command += ["--ctx-size", str(WINDOW), "--parallel", "1", "--threads", "1", "--temp", "0", "--predict", "40"]
        command += ["--jinja", "--chat-template-file", ROOT / "fixtures/chat-template.jinja"]
        self._start(command, {"HOME": str(folder), "MKL_NUM_THREADS": "1"}, "/health")
