"""An installed copy, with no checkout and no development dependency within reach."""

import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from tests.cli.command import Toolbridge
from tests.faults.client import ask
from tests.support.bridge import eventually, route, upstream_table
from tests.support.isolation import run_outside
from tests.support.needs import needs
from tests.support.samples import ROOT
from tests.support.script import Text

ASK = """
import os, urllib.request
print(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", b'{"model": "any", "input": "Hi"}').read())
"""


def succeed(*command, cwd):
    outcome = run_outside([str(part) for part in command], cwd=cwd)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def programs(request, tmp_path_factory):
    """The folder with the installed commands. They are built from the files as they are now, committed or not."""
    needs(shutil.which("uv") and shutil.which("git"), "uv and git")
    folder = tmp_path_factory.mktemp("install")
    source = folder / "source"
    shutil.copytree(ROOT / "addons", source / "addons", ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(lambda path: path.is_file() and path.name != ".git", ROOT.iterdir()):
        shutil.copy(file, source)
    if request.param == "wheel":
        succeed("uv", "build", "--out-dir", folder, source, cwd=folder)
        [requirement] = folder.glob("*.whl")
    else:
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        for step in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
            succeed("git", *step, cwd=source)
        requirement = f"git+{source.as_uri()}"
    succeed("uv", "venv", "--python", sys.executable, "venv", cwd=folder)
    succeed("uv", "pip", "install", "--python", "venv", requirement, cwd=folder)
    shutil.rmtree(source)
    return folder / "venv/bin"


@pytest.fixture
def toolbridge(tmp_path, programs, upstream):
    toolbridge = Toolbridge(tmp_path, programs)
    toolbridge.configure(upstream_table("chat", upstream) + route("chat/upstream-model"))
    upstream.always(Text("At 06:12."))
    return toolbridge


def test_the_demo_passes(toolbridge):
    run = toolbridge("demo")

    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "3 of 3 are right.")


def test_run_serves_a_command(toolbridge):
    assert "At 06:12." in toolbridge("run", "python", "-c", ASK).stdout


def test_run_gives_codex_the_real_name_and_sums_up(toolbridge, codex):
    run = toolbridge.wrap(codex).run(None, "When is high tide?")

    assert "model: chat/upstream-model" in run.stderr
    assert "chat/upstream-model: 1 request, 20 tokens in" in run.stderr


def test_the_addon_works_under_plain_mitmdump(toolbridge, programs):
    script, log = toolbridge("script").stdout.strip(), toolbridge.folder / "log"
    command = [programs / "mitmdump", "-s", script, "--listen-host", "127.0.0.1", "-p", "0"]
    command += ["--set", f"toolbridge_config={toolbridge.settings}"]
    options = {"cwd": toolbridge.project, "env": toolbridge.env | {"PYTHONUNBUFFERED": "1"}}

    with log.open("w") as file, subprocess.Popen(command, stdout=file, **options) as mitmdump:
        try:
            assert eventually(lambda: "listening at" in log.read_text(), 60)
            address = log.read_text().partition("listening at ")[2].split()[0].rstrip(".")
            with openai.OpenAI(base_url=f"http://{address}/v1", api_key="any") as client:
                answer = client.responses.create(model="any", input="When is high tide?").output_text
        finally:
            mitmdump.terminate()

    assert answer == "At 06:12."
    assert script.startswith(str(programs.parent))


@pytest.mark.parametrize("programs", ["wheel"], indirect=True)
def test_twenty_reinstalls_under_a_loaded_serve_send_the_vendor_nothing(toolbridge, programs, start_upstream):
    folder, vendor, finished = programs.parents[1], start_upstream(), threading.Event()
    [wheel] = folder.glob("*.whl")
    vendor.always(Text("From the vendor."))
    toolbridge.configure('intercept = ["127.0.0.1"]\n' + toolbridge.settings.read_text())

    def keep_asking(served):
        answers = set()
        while not finished.wait(0.01):
            answers.add(ask(served, "messages", "any", origin=vendor.url).answer)
        return answers

    with toolbridge.serve() as served, ThreadPoolExecutor() as threads:
        clients = [threads.submit(keep_asking, served) for _ in range(4)]
        try:
            for pause in [1.5] + [0] * 19:  # mitmproxy looks at its scripts once a second
                succeed("uv", "pip", "uninstall", "--python", "venv", "toolbridge", cwd=folder)
                time.sleep(pause)
                succeed("uv", "pip", "install", "--python", "venv", "--no-deps", wheel, cwd=folder)
        finally:
            finished.set()
        answers = [client.result() for client in clients]

    assert vendor.requests == []
    assert answers == [{"At 06:12."}] * 4
